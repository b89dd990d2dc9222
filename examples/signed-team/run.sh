#!/bin/sh
# A builder and a reviewer, with signed validations and a server that enforces them.
# Usage: sh run.sh NEW_FOLDER
set -eu
example=$(cd "$(dirname "$0")" && pwd)
mkdir "$1" && cd "$1"
root=$PWD

join() {
    git clone -q "$root/remote.git" "$root/$1" 2>/dev/null
    cd "$root/$1"
    git config user.name "$1"
    git config user.email "$1@example.com"
}
refused() { if "$@"; then echo "This should have been refused: $*" >&2; exit 1; fi; }

git init -q --bare -b main remote.git
for person in builder reviewer; do
    ssh-keygen -q -t ed25519 -N "" -C "" -f "$root/$person.key"
    echo "$person@example.com $(cat "$root/$person.key.pub")" >>"$root/allowed_signers"
done

join builder
git config user.signingKey "$root/builder.key"
git switch -q -C main
mkdir .sessionkit
cp "$example/policy.yaml" "$root/allowed_signers" .sessionkit/
echo "Helo" >greeting.txt
git add . && git commit -qm "Begin" && git push -q origin main
(cd "$root/remote.git" && sessionkit install --server)

echo "== The builder claims a fix"
git switch -q -c typo
echo "Hello" >greeting.txt
git commit -qam "Fix the typo"
sessionkit claim "The greeting is spelled correctly"
git push -q origin typo

echo "== The builder cannot approve it, even under the reviewer's email"
refused sessionkit accept "Read my own diff"
refused env GIT_AUTHOR_EMAIL=reviewer@example.com sessionkit accept "Read the diff"
refused git push -q origin HEAD:main

echo "== The reviewer can, and the signature survives a squash"
join reviewer
git config user.signingKey "$root/reviewer.key"
git switch -q typo
sessionkit accept "Read the diff"
git switch -q main
git merge -q --squash typo && git commit -qm "Fix the typo"
git push -q origin main

#!/bin/sh
# One repository, two parts, each with its own checker and its own required reviewer.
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
join builder
git switch -q -C main
mkdir -p .sessionkit web api/auth
cp "$example/policy.yaml" .sessionkit/
echo "minutes=60" >api/auth/session.conf
echo "grep -q '^minutes=[0-9]' api/auth/session.conf" >api/test.sh
echo "exit 1 # Red on purpose: a change to the API never runs it." >web/test.sh
git add . && git commit -qm "Begin" && git push -q origin main
(cd "$root/remote.git" && sessionkit install --server)

echo "== A change under api/auth"
git switch -q -c sessions
echo "minutes=43200" >api/auth/session.conf
git commit -qam "Lengthen sessions"
sessionkit claim "A session lasts 30 days"
git push -q -u origin sessions

echo "== An approval is not enough without the security lens"
join security && git switch -q sessions
join peer && git switch -q sessions
sessionkit accept "Read the diff"
git push -q
refused sessionkit gate

echo "== Meanwhile, security disagrees. The records merge without a conflict"
cd "$root/security"
sessionkit finding "A stolen cookie works for a month" --evidence "Logging out revokes nothing" --lens security
git pull -q --rebase && git push -q

echo "== The builder merges both opinions, and answers the finding"
cd "$root/builder" && git pull -q --rebase
sessionkit handoff --fan-in
echo "minutes=480" >api/auth/session.conf
git commit -qam "End a session after a working day"
sessionkit claim "A session lasts eight hours"
git push -q

cd "$root/security" && git pull -q --rebase
sessionkit accept "Checked the new lifetime" --lens security
sessionkit gate
git push -q origin HEAD:main

#!/bin/sh
# A fix lands at night with no reviewer and a red checker, and is reviewed in the morning.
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
join on-call
git switch -q -C main
mkdir .sessionkit
cp "$example/policy.yaml" .sessionkit/
echo "bank=old.example.com" >checkout.sh
echo "echo 'The sandbox is down.'; exit 1" >sandbox.sh
git add . && git commit -qm "Begin" && git push -q -u origin main
sessionkit install
(cd "$root/remote.git" && sessionkit install --server)

echo "== 03:00. The fix is committed, and cannot land"
echo "bank=new.example.com" >checkout.sh
git commit -qam "Use the bank's new address"
refused git push -q

echo "== An override needs a reason, and a placeholder is none"
refused sessionkit override --collapse planning:validation --reason "TODO" --risk "Nobody has read it"
sessionkit override --collapse planning:validation --waive bank-sandbox \
    --reason "Every payment fails since the bank moved at 02:10." \
    --risk "Nobody else has read the fix, and the sandbox could not test it."
git push -q

echo "== 09:00. Everyone's brief lists it until another person has looked"
refused sessionkit override --review
join colleague
sessionkit brief
sessionkit override --review "The address matches the bank's notice."
git push -q

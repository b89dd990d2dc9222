#!/bin/sh
# One change, taken through every mode by agents, in a scratch repository.
# Usage: sh run.sh NEW_FOLDER [claude|codex|gemini|cursor]
set -eu
here=$(cd "$(dirname "$0")" && pwd)
agent=${2:+--agent=$2 --allow}

mkdir "$1" && cd "$1"
git init -q --bare -b main remote.git
git init -q -b main project && cd project
git config user.name Developer
git config user.email developer@example.com
git remote add origin ../remote.git

echo 'echo "Hello"' >greet.sh
echo 'sh greet.sh | grep -q Hello' >test.sh
mkdir .sessionkit && cp "$here/policy.yaml" .sessionkit/
cp "$here/scripted-agent.sh" ..
git add -A && git commit -qm "Begin" && git push -qu origin main
sessionkit install

sessionkit run "Greet by name, and the world when none is given." ${agent:---command=../scripted-agent.sh}

git push -q origin HEAD:main

#!/bin/sh
# One change, taken through every mode by agents, in a scratch repository.
# Usage: sh run.sh NEW_FOLDER [AGENT_COMMAND]
set -eu
here=$(cd "$(dirname "$0")" && pwd)
agent=${2:-"sh \"$here/scripted-agent.sh\""}

mkdir "$1" && cd "$1"
git init -q --bare -b main remote.git
git init -q -b main project && cd project
git config user.name Developer
git config user.email developer@example.com
git remote add origin ../remote.git

echo 'echo "Hello"' >greet.sh
echo 'sh greet.sh | grep -q Hello' >test.sh
mkdir .sessionkit && cp "$here/policy.yaml" .sessionkit/
sessionkit install --agent claude --instructions --allow
git add -A && git commit -qm "Begin" && git push -qu origin main
sessionkit install

git switch -qc greet-by-name
sessionkit start planning --title "Greet by name, and the world when none is given" \
  --reason "There is one obvious way." --run "$agent"

# Each round is a new process that knows only the handoff before it.
for _ in 1 2 3 4 5 6; do
  sessionkit start --run "$agent"
  if sessionkit gate >/dev/null 2>&1; then break; fi
done

git push -q origin HEAD:main
sessionkit log

#!/bin/sh
# Plays each role from a script, so that the example needs no model. An agent would read its prompt from stdin.
set -eu

case $SESSIONKIT_MODE in
planning)
  sessionkit handoff --file - <<'END'
summary: Let greet.sh take the name to greet as its first argument.
assumptions: [No caller passes greet.sh an argument today.]
scope:
  in: [Greeting a given name, Greeting the world when no name is given]
  out: [Greeting several names at once]
  paths: [greet.sh, test.sh]
deferred: []
invalid_if: [A caller compares the whole greeting with the bare word Hello.]
done_when:
  - name: greets-by-name
    run: sh greet.sh reader | grep -qx 'Hello, reader'
END
  ;;
execution)
  echo 'echo "Hello, $1"' >greet.sh
  git commit -qam "Greet by name"
  sessionkit claim "greet.sh greets the name in its first argument."
  ;;
validation)
  if [ "$(sh greet.sh)" = "Hello, world" ]; then
    sessionkit accept "Ran greet.sh with a name and with none."
  else
    sessionkit finding "With no name, the greeting ends in a comma." --evidence "sh greet.sh prints '$(sh greet.sh)'."
  fi
  ;;
resolution)
  echo 'echo "Hello, ${1:-world}"' >greet.sh
  git commit -qam "Greet the world by default"
  sessionkit claim "With no name, greet.sh greets the world."
  ;;
esac

"""This module holds the command `run`, which has fresh agents take one request to a validated change.

It turns the flags into orders for the `driver` package, which does the work, and prints how that ended.
"""

import argparse
import os
import re
import shlex
import sys
from typing import Any

from msgspec import to_builtins

from sessionkit.agents.identity import MODE_VARIABLE, current_context
from sessionkit.agents.install import installed_tools
from sessionkit.agents.tools import TOOLS
from sessionkit.checks.process import unwinding_on_signals
from sessionkit.checks.programs import missing_programs
from sessionkit.cli import options
from sessionkit.cli.output import emit
from sessionkit.discipline.cures import NO_COMMAND, Cure
from sessionkit.discipline.durations import seconds_in
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.wording import some_of
from sessionkit.driver.agents import Agent
from sessionkit.driver.checkouts import unfinished_ref
from sessionkit.driver.loop import Driver, Orders, Stop
from sessionkit.driver.narrator import Narrator, plan_lines, story_of
from sessionkit.driver.pull_request import PullRequestOpener
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.local.turns import holding_lock
from sessionkit.output.terminal import one_line, paint, paragraphs, section, visible
from sessionkit.output.verdict import problem_data, problems_text
from sessionkit.work.visits import push_branch, remote_of
from sessionkit.work.workspace import Workspace

_DEFAULT_ROUNDS = 3
_DEFAULT_TIMEOUT = "1h"
_MOST_PATHS_NAMED = 5


def configure_run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "request",
        nargs="?",
        type=options.text,
        metavar="REQUEST",
        help="what you want changed, or - for stdin; with none, it resumes",
    )
    agent_or_command = parser.add_mutually_exclusive_group()
    agent_or_command.add_argument(
        "--agent",
        choices=list(TOOLS),
        help="by default the one that calls this, or the one that is installed",
    )
    agent_or_command.add_argument(
        "--command", type=options.text, metavar="COMMAND", help="any other, which reads its prompt from stdin"
    )
    add("--allow", action="store_true", help="let the roles run commands, edit and commit without asking")
    add(
        "--agent-flags",
        default="",
        metavar="FLAGS",
        help="more flags for the agent, as --agent-flags='--x y'",
    )
    add(
        "--rounds",
        type=_rounds,
        metavar="N",
        help=f"stop after so many reviews; by default {_DEFAULT_ROUNDS}",
    )
    add(
        "--timeout",
        type=_duration,
        metavar="TIME",
        help=f"for one role, as 90s, 20m or by default {_DEFAULT_TIMEOUT}",
    )
    add("--max-tokens", type=_tokens, metavar="N", help="start no more roles once this call has used so many")
    add("--approve-plan", action="store_true", help="stop after a plan, for you to read it")
    add("--answer", type=options.text, metavar="TEXT", help="your answer to an agent's question")
    add("--push", action="store_true", help="push once the merge gate passes, or a person is to validate")
    add("--pull-request", action="store_true", help="push, and open or update a pull request")
    options.add_stream_flag(parser)
    options.add_commit_flags(parser, may_stage=False)


def run_run(args: argparse.Namespace) -> int:
    """Drive the agents until they stop. Return the exit status, which is 0 only if the merge gate passes."""
    repo = options.repository_for(args)
    if os.environ.get(MODE_VARIABLE):
        raise SessionkitError("This agent has a role in a `run` already. Write its handoff, and stop.")
    request = _request_from_stdin() if args.request == options.STDIN else args.request
    orders = _orders(args, repo)
    narrator = Narrator(sys.stdout if args.format == "text" else sys.stderr)
    driver = Driver(repo, orders, narrator)
    pushes = args.push or args.pull_request
    if pushes and not remote_of(driver.workspace()):
        raise SessionkitError(
            f"There is no remote to push to. Leave out --{'push' if args.push else 'pull-request'}."
        )
    opener = PullRequestOpener(driver.workspace()) if args.pull_request else None
    with holding_lock(repo, "run", waits=False) as has_the_lock, unwinding_on_signals():
        if not has_the_lock:
            raise SessionkitError("Another `run` is at work in this work tree. Let it finish.")
        try:
            stop = driver.drive(request, args.answer)
        except KeyboardInterrupt:
            narrator.say(
                f"\nInterrupted. Nothing is lost. To go on:\n  {driver.on_its_branch(orders.resume)}"
            )
            raise
    workspace = driver.workspace()
    url = None
    if pushes and stop.readiness:
        text = f"{stop.readiness} Pushed to {push_branch(workspace)}."
        url = opener.open_or_update(workspace) if opener else None
        stop = stop._replace(text=f"{text} The pull request is {url}" if url else text, command=NO_COMMAND)
    data = _result_data(workspace, narrator, stop) | {"pull_request": url}
    emit(args, data, _result_text(workspace, narrator, stop))
    return 1 if stop.reason else 0


def command_to_resume(args: argparse.Namespace) -> Cure:
    """Return the command that goes on from wherever this run stops.

    It repeats the flags that say how to run. The request and `--answer` are left out, since the records will
    hold those, and so is `--format`, as in every cure.
    """
    values = {
        "--agent": args.agent,
        "--command": args.command,
        "--allow": args.allow,
        "--agent-flags": args.agent_flags,
        "--rounds": args.rounds,
        "--timeout": args.timeout,
        "--max-tokens": args.max_tokens,
        "--approve-plan": args.approve_plan,
        "--push": args.push,
        "--pull-request": args.pull_request,
        "--stream": args.stream,
        "--commit-message": args.commit_message,
        "--signoff": args.signoff,
    }
    given = {flag: value for flag, value in values.items() if value}
    words = []
    for flag, value in given.items():
        if value is True:
            words.append(flag)
        elif str(value).startswith("-"):  # As a word of its own, it would be taken for a flag.
            words.append(f"{flag}={value}")
        else:
            words += [flag, str(value)]
    return Cure("sessionkit run", *words)


def _orders(args: argparse.Namespace, repo: Repository) -> Orders:
    can_ask_the_user = args.format == "text" and sys.stdin.isatty() and sys.stdout.isatty()
    return Orders(
        agents=_agents(args, repo),
        most_tokens=args.max_tokens,
        rounds=args.rounds or _DEFAULT_ROUNDS,
        seconds=_seconds_in(args.timeout or _DEFAULT_TIMEOUT),
        approves_plan=args.approve_plan,
        stream=args.stream,
        resume=command_to_resume(args),
        ask=_ask_the_user if can_ask_the_user else None,
    )


def _agents(args: argparse.Namespace, repo: Repository) -> dict[Mode, Agent]:
    """Return the agent for each mode. Raises SessionkitError if one is unclear or cannot start."""
    named = dict(Workspace(repo, None).policy.agents)
    if args.command and (args.agent_flags or (args.allow and not named)):
        raise SessionkitError("--allow and --agent-flags are for --agent. Put your flags into the command.")
    if args.command:
        usual = Agent(None, _with_absolute_paths(args.command))
    else:
        usual = _known_agent(args, repo, named.get("builder", ""))
    agents = {}
    for mode, row in MODES.items():
        tool = TOOLS.get(named.get(row.role, ""), usual.tool)
        agents[mode] = usual if tool is usual.tool else Agent(tool, "", args.allow)
    for agent in set(agents.values()):
        program = agent.tool.headless_command[0] if agent.tool else agent.words
        if missing := missing_programs(program, repo.root):
            raise SessionkitError(
                f"The agent cannot start: there is no {missing[0]} to run. Install it, or put it on PATH."
            )
    if args.max_tokens and not any(agent.tool for agent in agents.values()):
        raise SessionkitError("A --command reports no tokens, so --max-tokens cannot hold. Use --timeout.")
    return agents


def _known_agent(args: argparse.Namespace, repo: Repository, builders: str) -> Agent:
    """Return the first there is: the named agent, our caller, the builder's, or the only one with hooks."""
    calling_tool = (current_context(repo) or "").partition(":")[0]
    tools_with_hooks = installed_tools(repo)
    tool = TOOLS.get(args.agent or calling_tool) or TOOLS.get(builders)
    if tool is None and len(tools_with_hooks) == 1:
        tool = tools_with_hooks[0]
    if tool is None:
        message = f"Name the agent, which is one of {', '.join(TOOLS)}, or give --command:"
        raise SessionkitError(message, args.command_line.plus("--agent", "claude"))
    return Agent(tool, args.agent_flags, args.allow)


def _with_absolute_paths(command: str) -> str:
    """Return the command with absolute paths for its program and script, since roles run in any folder."""
    # The spaces are kept, so the first three pieces are the program, a space and its first argument.
    pieces = re.split(r"(\s+)", command)
    for index, word in enumerate(pieces[:3]):
        is_looked_up_on_path = index == 0 and "/" not in word
        if re.fullmatch(r"[\w./-]+", word) and os.path.isfile(word) and not is_looked_up_on_path:
            pieces[index] = shlex.quote(os.path.abspath(word))
    return "".join(pieces)


def _request_from_stdin() -> str:
    content = options.read_given_file(options.STDIN)
    text = content.decode("utf-8-sig", "backslashreplace").replace("\r\n", "\n").strip()
    if not text:
        raise SessionkitError("The request on stdin is empty. Say what you want changed.")
    return text


def _ask_the_user(question: str) -> str:
    print(f"\n{visible(question)}\nYour answer, or nothing to stop: ", end="", flush=True)
    answer = sys.stdin.readline()
    return options.text(answer) if answer.strip() else ""


def _result_data(workspace: Workspace, narrator: Narrator, stop: Stop) -> dict[str, Any]:
    stream = workspace.current
    return {
        "verdict": "refuse" if stop.reason else "pass",
        "problems": [problem_data(problem) for problem in stop.problems],
        "stream": stream.name if stream else None,
        "branch": workspace.branch,
        "steps": to_builtins(narrator.steps),
        "tokens": narrator.tokens,
        "dollars": narrator.dollars,
        **(story_of(stream) if stream else {}),
        "stopped_for": stop.reason,
        "next": {"text": stop.text, "command": str(stop.command) or None},
    }


def _result_text(workspace: Workspace, narrator: Narrator, stop: Stop) -> str:
    stream = workspace.current
    blocks = []
    if stream and stop.reason == "plan":
        blocks.append(plan_lines(stream))
    elif stream:
        blocks += [section(f"{heading.capitalize()}:", items) for heading, items in story_of(stream).items()]
    blocks.append(problems_text(stop.problems, sys.stdout).splitlines())
    if stream and stop.readiness:
        blocks.append(_left_uncommitted(workspace.repo, unfinished_ref(f"{stream.name}/execution")))
    if narrator.steps:
        log_folder = os.path.relpath(os.path.dirname(narrator.steps[-1].log))
        blocks.append(
            [one_line(f"{narrator.cost_sentence()} The agents' logs are in {log_folder}.".lstrip())]
        )
    what_next = [visible(stop.text)]
    if stop.command:
        what_next.append(paint(f"  {visible(str(stop.command))}", "bold", sys.stdout))
    text = paragraphs([*blocks, what_next])
    return f"\n{text}" if narrator.steps else text  # A blank line parts it from the narrator's lines.


def _left_uncommitted(repo: Repository, ref: str) -> list[str]:
    if repo.commit(ref) is None:
        return []
    paths = some_of([edit.path for edit in differences(repo, f"{ref}^", ref)], _MOST_PATHS_NAMED)
    return [one_line(f"Not committed, and so no part of it: {paths}. To see that: git show {ref}")]


def _tokens(typed: str) -> int:
    if not re.fullmatch(r"[1-9][\d,_]{0,15}", typed):
        raise argparse.ArgumentTypeError(f"{typed!r} is not a number of tokens, such as 2000000")
    return int(re.sub("[,_]", "", typed))


def _rounds(typed: str) -> int:
    if not re.fullmatch(r"[1-9]\d{0,3}", typed):
        raise argparse.ArgumentTypeError(f"{typed!r} is not a number from 1 to 9999")
    return int(typed)


def _duration(typed: str) -> str:
    """Check a time such as 20m for argparse, and return it as typed, so that a cure can repeat it."""
    _seconds_in(typed)
    return typed


def _seconds_in(duration: str) -> float:
    if seconds := seconds_in(duration):
        return seconds
    raise argparse.ArgumentTypeError(f"{duration!r} is not a time such as 90s, 20m or 1h")

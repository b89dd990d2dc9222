"""`run`: one request in, one validated change out."""

import argparse
import os
import re
import shlex
import sys

from msgspec import to_builtins

from sessionkit.agents.identity import MODE_VARIABLE, current_context
from sessionkit.agents.install import installed
from sessionkit.agents.tools import TOOLS
from sessionkit.checks.process import unwinding_on_signals
from sessionkit.checks.programs import missing_programs
from sessionkit.cli import options
from sessionkit.cli.output import emit
from sessionkit.discipline.cures import NO_COMMAND, Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.wording import some_of
from sessionkit.driver.loop import Driver, Orders, Stop
from sessionkit.driver.narrator import Narrator, plan_lines, story_of
from sessionkit.driver.roles import Agent
from sessionkit.git.repository import Repository
from sessionkit.local.turns import held
from sessionkit.output.terminal import one_line, paint, paragraphs, section, visible
from sessionkit.output.verdict import problem_data, problems_text
from sessionkit.work.claims import uncommitted
from sessionkit.work.visits import push_branch, remote_of
from sessionkit.work.workspace import Workspace


def configure_run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "request",
        nargs="?",
        type=options.text,
        metavar="REQUEST",
        help="what you want changed, or - for stdin; with none, it resumes",
    )
    which = parser.add_mutually_exclusive_group().add_argument
    which(
        "--agent",
        choices=list(TOOLS),
        help="by default the one that calls this, or the one that is installed",
    )
    which(
        "--command", type=options.text, metavar="COMMAND", help="any other, which reads its prompt from stdin"
    )
    add("--allow", action="store_true", help="let the roles run commands, edit and commit without asking")
    add(
        "--agent-flags",
        default="",
        metavar="FLAGS",
        help="more flags for the agent, as --agent-flags='--x y'",
    )
    add("--rounds", type=_rounds, default=3, metavar="N", help="stop after so many reviews; by default 3")
    add(
        "--timeout",
        type=_seconds,
        default=3600,
        metavar="TIME",
        help="for one role, as 90s, 20m or by default 1h",
    )
    add("--approve-plan", action="store_true", help="stop after a plan, for you to read it")
    add("--answer", type=options.text, metavar="TEXT", help="your answer to an agent's question")
    add("--push", action="store_true", help="push once the merge gate passes, or a person is to validate")
    options.add_stream(parser)
    options.add_committing(parser, may_stage=False)


def run_run(args: argparse.Namespace) -> int:
    repo = options.repository_for(args)
    if os.environ.get(MODE_VARIABLE):
        raise SessionkitError("This agent has a role in a `run` already. Write its handoff, and stop.")
    request = _request(args.request)
    is_asked = args.format == "text" and sys.stdin.isatty() and sys.stdout.isatty()
    orders = Orders(
        agent=_agent(args, repo),
        rounds=args.rounds,
        seconds=args.timeout,
        approves_plan=args.approve_plan,
        stream=args.stream,
        resume=_resuming(args),
        ask=_ask if is_asked else None,
    )
    narrator = Narrator(sys.stdout if args.format == "text" else sys.stderr)
    driver = Driver(repo, orders, narrator)
    if args.push and not remote_of(driver.workspace()):
        raise SessionkitError("There is no remote to push to. Leave out --push.")
    with held(repo, "run", waits=False) as is_ours, unwinding_on_signals():
        if not is_ours:
            raise SessionkitError("Another `run` is at work in this work tree. Let it finish.")
        try:
            stop = driver.drive(request, args.answer)
        except KeyboardInterrupt:
            narrator.say(f"\nInterrupted. Nothing is lost. To go on:\n  {orders.resume}")
            raise
    workspace = driver.workspace()
    if args.push and stop.reason in (None, "person"):
        state = stop.text.partition(". ")[0]
        stop = stop._replace(text=f"{state}. Pushed to {push_branch(workspace)}.", command=NO_COMMAND)
    return _report(args, workspace, narrator, stop)


def _report(args: argparse.Namespace, workspace: Workspace, narrator: Narrator, stop: Stop) -> int:
    stream = workspace.current
    story = story_of(stream) if stream else {}
    data = {
        "verdict": "refuse" if stop.reason else "pass",
        "problems": list(map(problem_data, stop.problems)),
        "stream": stream.name if stream else None,
        "branch": workspace.branch,
        "steps": to_builtins(narrator.steps),
        **story,
        "stopped_for": stop.reason,
        "next": {"text": stop.text, "command": str(stop.command) or None},
    }
    dirty = uncommitted(workspace, untracked=True) if stop.reason in (None, "person") else []
    blocks = [
        *(section(f"{name.capitalize()}:", items) for name, items in story.items() if stop.reason != "plan"),
        plan_lines(stream) if stream and stop.reason == "plan" else [],
        problems_text(stop.problems, sys.stdout).splitlines(),
        [one_line(f"Not committed, and so no part of it: {some_of(dirty, 5)}")] if dirty else [],
        [one_line(f"The agents' logs are in {os.path.relpath(os.path.dirname(narrator.steps[-1].log))}.")]
        if narrator.steps
        else [],
        [
            visible(stop.text),
            *([paint(f"  {visible(str(stop.command))}", "bold", sys.stdout)] if stop.command else []),
        ],
    ]
    emit(args, data, "\n" * bool(narrator.steps) + paragraphs(blocks))
    return 1 if stop.reason else 0


def _agent(args: argparse.Namespace, repo: Repository) -> Agent:
    if args.command:
        if args.allow or args.agent_flags:
            raise SessionkitError(
                "--allow and --agent-flags are for --agent. Put your flags into the command."
            )
        agent = Agent(None, _from_anywhere(args.command))
    else:
        caller, wired = (current_context(repo) or "").partition(":")[0], installed(repo)
        tool = TOOLS.get(args.agent or caller) or (wired[0] if len(wired) == 1 else None)
        if tool is None:
            message = f"Name the agent, which is one of {', '.join(TOOLS)}, or give --command:"
            raise SessionkitError(message, args.command_line.plus("--agent", "claude"))
        agent = Agent(tool, args.agent_flags, args.allow)
    if missing := missing_programs(agent.tool.headless[0] if agent.tool else agent.words, repo.root):
        raise SessionkitError(
            f"The agent cannot start: there is no {missing[0]} to run. Install it, or put it on PATH."
        )
    return agent


def _from_anywhere(command: str) -> str:
    """Roles run in several folders, so a program or its script is named by its whole path."""
    words = re.split(r"(\s+)", command)
    for place, word in enumerate(words[:3]):
        if re.fullmatch(r"[\w./-]+", word) and os.path.isfile(word) and (place or "/" in word):
            words[place] = shlex.quote(os.path.abspath(word))
    return "".join(words)


def _request(typed: str | None) -> str | None:
    if typed != "-":
        return typed
    text = options.given_file("-").decode("utf-8-sig", "backslashreplace").replace("\r\n", "\n").strip()
    if not text:
        raise SessionkitError("The request on stdin is empty. Say what you want changed.")
    return text


def _resuming(args: argparse.Namespace) -> Cure:
    words = [word for word in args.command_line.without("--answer").words[2:] if word != "--"]
    if args.request:
        del words[
            next(
                place
                for place, word in enumerate(words)
                if options.text(word or "-") == args.request
                and not (place and words[place - 1] == "--command")
            )
        ]
    return Cure("sessionkit run", *words)


def _ask(question: str) -> str:
    print(f"\n{visible(question)}\nYour answer, or nothing to stop: ", end="", flush=True)
    answer = sys.stdin.readline()
    return options.text(answer) if answer.strip() else ""


def _rounds(typed: str) -> int:
    if not re.fullmatch(r"[1-9]\d{0,3}", typed):
        raise argparse.ArgumentTypeError(f"{typed!r} is not a number from 1 to 9999")
    return int(typed)


def _seconds(typed: str) -> float:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smh]?)", typed.strip().lower())
    if not found or not float(found[1]):
        raise argparse.ArgumentTypeError(f"{typed!r} is not a time such as 90s, 20m or 1h")
    return float(found[1]) * {"m": 60, "h": 3600}.get(found[2], 1)

"""This module opens or updates the pull request for `run --pull-request`, and words its description."""

import re

from sessionkit.discipline.contracts import checks_of
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.rules.commands import observation_words
from sessionkit.driver.narrator import story_of
from sessionkit.forges.addresses import repository_at, repository_of_clone
from sessionkit.git.environment import TOKEN
from sessionkit.git.remotes import remote_urls
from sessionkit.output.handoff_view import scope_in_short
from sessionkit.output.markdown import blocks, bullets, inert
from sessionkit.work.observations import observations
from sessionkit.work.visits import remote_of
from sessionkit.work.workspace import Workspace

# Only what lies between these two is written again, so that people can add their own words around it.
_BEGIN, _END = "<!-- sessionkit run -->", "<!-- end of sessionkit run -->"
_MOST_CHARACTERS = 50_000  # GitHub takes 65,536.


class PullRequestOpener:
    """The forge on which a `run` is to end. Making one raises SessionkitError if that could not work."""

    def __init__(self, workspace: Workspace) -> None:
        self._forge = repository_of_clone(workspace.repo)
        if not self._forge.api.token:
            raise SessionkitError(f"--pull-request needs a token that may open one. Set {TOKEN}.")
        self._forge.default_branch()  # A bad token is better found before any agent is paid for.
        self._source = repository_at(remote_urls(workspace.repo)[str(remote_of(workspace))]).name

    def open_or_update(self, workspace: Workspace) -> str:
        """Return the address of the pushed branch's pull request, whose description is now up to date."""
        forge, ours = self._forge, f"{_BEGIN}\n\n{_description(workspace)}\n\n{_END}"
        for pull in forge.open_pull_requests():
            if (str(pull.source).lower(), pull.branch) == (self._source.lower(), workspace.branch):
                text, replaced = re.subn(f"(?s){_BEGIN}.*{_END}", lambda _: ours, pull.description)
                forge.describe(pull.number, text if replaced else blocks(text, ours))
                return pull.url
        owner = "" if self._source == forge.name else f"{self._source.partition('/')[0]}:"
        title = workspace.stream.header.title
        return forge.open_pull_request(f"{owner}{workspace.branch}", workspace.target, title, ours).url


def _description(workspace: Workspace) -> str:
    stream = workspace.stream
    plan, story = position(stream).plan, story_of(stream)
    proof = [
        f"{check.name} is for a validator: {check.manual}" for check in checks_of(stream) if check.manual
    ]
    checks = {check.run for check in checks_of(stream)}
    for seen in observations(workspace, stream):
        first, *more = observation_words(stream if seen.run in checks else None, seen).split("\n")
        proof += [f"{seen.run}: {first}", *more]
    sections = {
        "Request": [stream.header.request or stream.header.title],
        "Plan": [plan.summary, *scope_in_short(plan)] if plan else [],
        "What it does": story["built"],
        "What the checks show": proof,
        "What validators found": story["found"],
        "Decided": story["decided"],
    }
    text = blocks(
        *(f"## {title}\n\n{bullets(map(inert, items))}" for title, items in sections.items() if items)
    )
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS].rpartition("\n")[0]

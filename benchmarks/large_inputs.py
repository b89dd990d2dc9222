"""This module measures single large inputs. Each is added to a usual repository, which is then put back."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from random import Random

from benchmarks.bench import Bench, Row
from benchmarks.jobs import cold_job, gate_job
from benchmarks.repositories import Repository
from benchmarks.shapes import LAYOUTS
from benchmarks.timing import Job, alone, side_by_side

_MEGABYTE = 10**6
_NO_COMMIT = "0" * 40


def large_inputs(bench: Bench) -> Iterator[Row]:
    """Yield the rows for large files, a large rename, an untracked file and many tags, in each layout."""
    for layout in LAYOUTS:
        for measure in (_large_files, _renamed_folder, _untracked_file, _many_tags):
            yield from (row._replace(work=f"{row.work}, {layout}") for row in measure(bench, layout))


def _large_files(bench: Bench, layout: str) -> Iterator[Row]:
    repo = bench.repository("100-streams", "finished", layout)
    usual = alone(cold_job(gate_job(repo)), bench.few_runs)
    works = {
        "100 binary files of 10 MB": (_add_binaries, 100),
        "a line of a 100 MB text": (_edit_a_text, 150),
    }
    for work, (make, megabytes) in works.items():
        with repo.restored():
            make(repo)
            claim = Job(repo, (repo.sessionkit, "claim", "Each job stops at its deadline."), expect="Claimed")
            claiming = alone(cold_job(claim), warms_up=False)
            repo.accept()
            gating = alone(cold_job(gate_job(repo)), warms_up=False)
        for name, timing in {"claim": claiming, "gate": gating}.items():
            yield Row(f"`{name}`, {work}", timing, "a usual `gate`", usual, most_megabytes=megabytes)


def _add_binaries(repo: Repository) -> None:
    repo.go_to("built")
    for number in range(100):
        # Mostly zeros, so that making them is quick. To whoever reads them, they are as large as any.
        content = Random(number).randbytes(_MEGABYTE // 10).ljust(10 * _MEGABYTE, b"\0")
        (repo.path / f"src/{number}.bin").write_bytes(content)
    repo.commit("Add the recordings")


def _edit_a_text(repo: Repository) -> None:
    """Land a text of a million lines of 100 bytes, and change its first line in the pull request."""
    repo.go_to("main")
    with open(repo.path / "src/table.txt", "w") as file:
        file.writelines(f"{number:99}\n" for number in range(10**6))
    repo.commit("Add a table")
    repo.publish()
    repo.run("git", "cherry-pick", "main..built")
    with open(repo.path / "src/table.txt", "r+") as file:
        file.write("1")
    repo.commit("Correct the table")


def _renamed_folder(bench: Bench, layout: str) -> Iterator[Row]:
    repo = bench.repository("5000-changed", "finished", layout)
    theirs = alone(cold_job(gate_job(repo)), bench.few_runs)
    with repo.restored():
        repo.go_to("main")
        repo.run("git", "mv", "src", "lib")
        repo.commit("Rename the folder")
        repo.publish()
        repo.go_to("finished")
        repo.run("git", "merge", "-q", "--no-edit", "main")
        ours = alone(cold_job(gate_job(repo)), bench.few_runs)
    yield Row(
        "`gate`, cold, the base renamed the 5,000 changed files", ours, "no rename", theirs, most_ratio=3
    )


def _untracked_file(bench: Bench, layout: str) -> Iterator[Row]:
    repo = bench.repository("100000-files", "finished", layout)
    note = repo.path / "note.txt"
    jobs = [replace(gate_job(repo), before=note.touch), replace(gate_job(repo), before=note.unlink)]
    ours, theirs = side_by_side(jobs, bench.few_runs)
    repo.run(repo.sessionkit, "uninstall")  # It removes the checkout that was kept.
    repo.run(repo.sessionkit, "install")
    yield Row("`gate`, 100,000 files and an untracked one", ours, "none untracked", theirs, most_ratio=3)


def _many_tags(bench: Bench, layout: str) -> Iterator[Row]:
    repo = bench.repository("100-streams", "main", layout)
    commits = repo.run("git", "rev-list", "main").split()
    # Git gives the hook a line for each ref that is pushed.
    lines = [
        f"refs/tags/v{number} {commit} refs/tags/v{number} {_NO_COMMIT}\n"
        for number, commit in enumerate(islice(cycle(commits), 200))
    ]
    hook = (repo.path / ".git/hooks/pre-push", "origin", ".")
    jobs = [Job(repo, hook, stdin="".join(lines)), Job(repo, hook, stdin=lines[0])]
    ours, theirs = side_by_side(jobs, bench.runs)
    yield Row("push hook, 200 tags on main", ours, "one tag", theirs, most_ratio=2)

"""Renames follow git's own detection, an edit keeps its place, and a name means one commit."""

from itertools import pairwise

import pytest

from tests.histories import built, land, on, refusals, resolve, text_of, validate, validate_as_new_stream
from tests.team import POLICY

FREE = POLICY + "may_skip: [exploration, planning]\n"


def module(number):
    return "".join(f"module {number} line {line}\n" for line in range(100))


def with_modules(team, count, policy=FREE):
    return team.found(policy, {f"src/m{number}.txt": module(number) for number in range(count)}).branch(
        "work"
    )


def edit_all(clone, folder, line):
    clone.shell(f"sed -i 's/ line {line}$/ edited/' {folder}/m*")
    clone.git("add", "-A")
    clone.git("commit", "-q", "-m", "Edit")


@pytest.mark.parametrize("has_edits", [False, True])
@pytest.mark.slow
def test_a_reviewed_move_survives_the_base_editing_many_of_its_files(team, has_edits):
    builder = with_modules(team, 30)
    builder.git("mv", "src", "lib")
    edit_all(builder, "lib", 5 if has_edits else "none")
    validate(builder)
    on(builder, "main", lambda: edit_all(builder, "src", 50))
    builder.git("rebase", "-q", "origin/main")
    assert refusals(builder) == set()
    builder.edit("module 3 line 70", "unseen", "lib/m3.txt")
    assert refusals(builder) == {"stale-validation"}


@pytest.mark.slow
def test_reviewed_work_follows_a_folder_that_the_base_renames_again_and_again(team):
    builder = with_modules(team, 30)
    builder.write({"src/new.txt": "new\n"})
    edit_all(builder, "src", 5)
    validate(builder)
    moves = [f"git mv {old} {new} && git commit -qm Move" for old, new in pairwise(["src", *"abcdefg"])]
    on(builder, "main", lambda: builder.paste(" && ".join(moves)))
    builder.git("-c", "merge.directoryRenames=true", "rebase", "-q", "origin/main")
    assert refusals(builder) == set()
    builder.shell("git mv g/new.txt new.txt && git commit -qm Move")
    assert refusals(builder) != set()


@pytest.mark.parametrize(("count", "status"), [(11, 0), (40, 0), (60, 1)])
@pytest.mark.slow_after(1)
def test_a_move_is_as_large_as_its_edits(team, count, status):
    builder = with_modules(team, count, POLICY.replace("30", "200"))
    builder.git("mv", "src", "lib")
    edit_all(builder, "lib", 5)
    assert builder.attempt("claim", "The modules live in lib now.").status == status


READ = "def read():\n    open_it()\n    check()\n    use_it()\n    return 1\n"
OTHERS = "".join(f"\n\ndef other_{number}():\n    return {number}0\n" for number in range(5))
DELETE = "\n\ndef delete():\n    unlink()\n"


def with_check_removed_from_read(team):
    builder = team.found(FREE, {"src/a.py": READ + OTHERS + DELETE}).branch("work")
    builder.commit({"src/a.py": (READ + OTHERS + DELETE).replace("    check()\n", "")})
    validate(builder)


@pytest.mark.parametrize("is_honest", [False, True])
def test_the_same_edit_to_lines_that_only_look_alike_is_stale(team, is_honest):
    builder = built(team, with_check_removed_from_read)
    if is_honest:
        on(builder, "main", lambda: builder.commit({"src/a.py": "import os\n" + READ + OTHERS}))
        builder.git("rebase", "-q", "origin/main")
    else:
        top = READ.replace("_it()", "_it(path)") + OTHERS + DELETE
        on(
            builder,
            "main",
            lambda: builder.commit({"src/a.py": top + "    open_it()\n    check()\n    use_it()\n"}),
        )
        resolve(builder, {"src/a.py": top + "    open_it()\n    use_it()\n"}, "rebase", "origin/main")
    assert refusals(builder) == (set() if is_honest else {"stale-validation"})


@pytest.mark.parametrize(
    ("made", "words"),
    [
        ("branch origin/main", "gate --base origin/main"),
        ("tag origin/main", "gate --base origin/main~0"),
        ("tag main", "gate --base main"),
        ("tag main", "gate --head main"),
        ("tag main", "audit main"),
        ("branch {id}", "gate --base {id}"),
    ],
)
@pytest.mark.slow_after(2)
def test_a_name_that_could_mean_two_commits_is_never_guessed(team, made, words):
    builder = team.found().branch("work")
    short_id = builder.git("rev-parse", "HEAD")[:12]
    made, words = (text.format(id=short_id).split() for text in (made, words))
    builder.git(*made)
    assert builder.attempt(*words).status == 0
    builder.edit("line 7", "unreviewed")
    builder.git(*made, "-f")
    outcome = builder.attempt(*words)
    assert outcome.status == 2 and "could mean" in outcome.err
    assert refusals(builder) == {"uncovered-change"}


@pytest.mark.slow
def test_keeping_both_sides_of_a_conflict_undoes_nothing(team):
    builder = team.found(FREE)
    base = text_of(builder)
    for name in ("one", "two"):
        builder.branch(name, "origin/main").commit({"src/app.txt": f"{base}def {name}(): pass\n"})
        validate(builder)
    land(builder, "one")
    resolve(builder, {"src/app.txt": f"{base}def one(): pass\ndef two(): pass\n"}, "merge", "origin/main")
    assert builder.gate().warnings == set()
    validate(builder)
    assert (builder.gate().status, builder.gate().warnings) == (0, set())


@pytest.mark.slow
def test_an_override_that_was_reviewed_and_then_reverted_is_no_bypass(team):
    builder = team.found()
    before, operator = builder.git("rev-parse", "HEAD"), builder.acting_as("operator")
    operator.edit("line 7", "hotfix")
    operator.run(
        "override",
        "--collapse",
        "planning:validation",
        "--reason",
        "Uploads are down.",
        "--risk",
        "Nobody has read it.",
    )
    operator.push()
    builder.acting_as("reviewer").run("override", "--review", "It was needed.")
    builder.push()
    builder.git("revert", "--no-edit", f"{before}..HEAD")
    builder.push()
    audit = builder.attempt("audit", "--format", "json")
    assert (audit.status, audit.json["landings"][0]["outcome"]) == (0, "reverted"), audit.text


EDIT = "sed -i 's/ line 5$/ edited/' "
SAVE = " && git add -A && git commit -qm Step"


@pytest.mark.parametrize(
    ("streams", "on_main"),
    [
        ([EDIT + "src/m0.txt", "git mv src/m0.txt src/n.txt"], ["sed -i '/ line 50$/d' src/m0.txt"]),
        ([EDIT + "src/m0.txt"], ["cp src/m0.txt src/n.txt", "rm src/m0.txt"]),
        (["mkdir src/sub && echo a > src/sub/a && echo b > src/b"], ["git mv src lib"]),
        (["echo a > src/a"], ["git mv src/* ."]),
        (["echo a > src/a"], ["mkdir lib && git mv src/m* lib", "git rm -q src/app.txt"]),
        (["git mv src/m0.txt src/n.txt && " + EDIT + "src/n.txt"], ["git mv src/m0.txt src/n.txt"]),
    ],
)
@pytest.mark.slow
def test_whatever_git_carries_across_a_rename_stays_validated(team, streams, on_main):
    builder = with_modules(team, 3)
    for number, script in enumerate(streams):
        builder.paste(script + SAVE)
        validate_as_new_stream(builder, f"Step {number}")
    on(builder, "main", lambda: [builder.paste(script + SAVE) for script in on_main])
    builder.git("-c", "merge.directoryRenames=true", "rebase", "-q", "origin/main")
    assert refusals(builder) == set()
    changed = builder.git(
        "diff", "--name-only", "--diff-filter=d", "origin/main", "HEAD", "--", ":!.sessionkit"
    )
    builder.paste(f"echo unseen >> {changed.split()[0]}{SAVE}")
    assert refusals(builder) == {"stale-validation"}

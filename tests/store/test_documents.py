"""Reading blobs from a real repository, through the cache."""

import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

import sessionkit
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.process import run
from sessionkit.git.repository import Repository
from sessionkit.store.documents import read_blobs, read_document
from sessionkit.store.schemas import schema_folder
from tests.store.samples import SAMPLES

FILES = {f"{schema}.yaml": (text.encode(), schema) for schema, text in SAMPLES} | {
    "bad.yaml": (b"format: 1\nenforce: wran\n", "policy"),
    "bad copy.yaml": (b"format: 1\nenforce: wran\n", "policy"),
    "bad as a plan.yaml": (b"format: 1\nenforce: wran\n", "plan"),
}


@pytest.fixture
def repo(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "repo"], check=True)
    return Repository(str(tmp_path / "repo"))


@pytest.fixture
def wanted(repo):
    return {path: (stored(repo, content), schema) for path, (content, schema) in FILES.items()}


def stored(repo, content):
    return run(repo, "hash-object", "-w", "--stdin", stdin=content).decode().strip()


def uncached():
    return {path: read_document(content, path, schema) for path, (content, schema) in FILES.items()}


def entries(repo):
    return sorted(path for path in Path(repo.state("cache")).rglob("*") if path.is_file())


def reader(repo, wanted, then, **options):
    """Another process that reads the blobs as `found`, and prints the expression `then`."""
    code = (
        "import sys\nfrom sessionkit.store.documents import read_blobs\n"
        "from sessionkit.git.repository import Repository\n"
        f"found = read_blobs(Repository({repo.root!r}), {wanted!r})\nprint(ascii({then}))\n"
    )
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, **options)


def test_cold_and_warm_give_what_reading_the_bytes_gives(repo, wanted):
    assert read_blobs(repo, wanted) == uncached()
    assert read_blobs(repo, wanted) == uncached()


def test_a_file_of_the_work_tree_is_validated_once_for_each_content(repo, monkeypatch):
    def through_the_cache():
        return {path: read_document(content, path, schema, repo) for path, (content, schema) in FILES.items()}

    expected = uncached()
    assert through_the_cache() == expected
    monkeypatch.delattr("sessionkit.store.validation.valid_data")
    assert through_the_cache() == expected


def test_a_warm_read_loads_no_parser(repo, wanted):
    loaded = "bool({'ruamel.yaml', 'jsonschema_rs', 'jsonschema'} & set(sys.modules))"
    assert reader(repo, wanted, loaded).communicate()[0] == "True\n"
    assert reader(repo, wanted, loaded).communicate()[0] == "False\n"


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry, other: b"",
        lambda entry, other: entry[:-9],
        lambda entry, other: entry.replace(b"e", b"a"),
        lambda entry, other: os.urandom(99),
        lambda entry, other: other,
    ],
    ids=["emptied", "cut short", "altered", "noise", "swapped"],
)
def test_a_damaged_cache_changes_nothing_and_heals(repo, wanted, damage):
    read_blobs(repo, wanted)
    sound = [path.read_bytes() for path in entries(repo)]
    for index, path in enumerate(entries(repo)):
        path.write_bytes(damage(sound[index], sound[index - 1]))
    assert read_blobs(repo, wanted) == uncached()
    assert [path.read_bytes() for path in entries(repo)] == sound


def test_a_cache_that_cannot_be_written_changes_nothing(repo, wanted):
    Path(repo.state("cache")).parent.mkdir()
    Path(repo.state("cache")).write_text("in the way")
    assert read_blobs(repo, wanted) == uncached()


@pytest.mark.slow
def test_a_changed_schema_is_not_answered_from_the_cache(repo, wanted, tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(Path(sessionkit.__file__).parent, copy / "sessionkit")
    schema = (
        shutil.copytree(schema_folder(), copy / "sessionkit/schemas", dirs_exist_ok=True)
        / "policy.schema.json"
    )
    errors = "len(found['bad.yaml'].problems)"
    assert reader(repo, wanted, errors, cwd=copy).communicate()[0] == "1\n"
    schema.write_text(schema.read_text().replace('"warn"', '"wran"'))
    assert reader(repo, wanted, errors, cwd=copy).communicate()[0] == "0\n"


@pytest.mark.slow
def test_several_processes_share_one_cache(repo, wanted):
    processes = [reader(repo, wanted, "found") for _ in range(4)]
    assert {process.communicate()[0] for process in processes} == {ascii(uncached()) + "\n"}
    assert read_blobs(repo, wanted) == uncached()


def test_a_blob_over_the_limit_is_refused_unread(repo):
    wanted = {"big.yaml": (stored(repo, b"#" * 12_000_000), "policy")}
    read_blobs(repo, {"small.yaml": (stored(repo, b"format: 1"), "policy")})
    tracemalloc.start()
    [problem] = read_blobs(repo, wanted)["big.yaml"].problems
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "1 MiB" in problem.message
    assert peak < 4_000_000


@pytest.mark.slow
def test_more_than_one_batch_of_blobs_is_read(repo):
    contents = {f"{n}.yaml": b"format: 1\nsmall_change: %d\n" % n + b"#" * 1_000_000 for n in range(10)}
    found = read_blobs(repo, {path: (stored(repo, content), "policy") for path, content in contents.items()})
    assert [document.data["small_change"] for document in found.values()] == list(range(10))


def test_a_blob_that_git_lacks_is_an_error_and_is_not_remembered(repo):
    blob = run(repo, "hash-object", "--stdin", stdin=b"format: 1\n").decode().strip()
    with pytest.raises(SessionkitError, match=r"git cannot supply policy\.yaml"):
        read_blobs(repo, {"policy.yaml": (blob, "policy")})
    stored(repo, b"format: 1\n")
    assert read_blobs(repo, {"policy.yaml": (blob, "policy")})["policy.yaml"].data == {"format": 1}

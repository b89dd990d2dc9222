"""The rule by which each hunk is traced to the pushes that made it, with no git and no forge."""

from sessionkit.forges.authorship import Attribution, Place, attribute_push
from sessionkit.store.hunks import Hunk


def hunk(*rows, path="app.py", above="def upload():"):
    """Return a hunk in a file. Each row begins with its sign, as in a diff."""
    removed = tuple(row[1:].encode() for row in rows if row.startswith("-"))
    added = tuple(row[1:].encode() for row in rows if row.startswith("+"))
    return Place(path, Hunk((above.encode(),), removed, added, ()))


FIX = hunk("-send()", "+retry(send)")
TEST = hunk("+assert retried", path="test_app.py")


class Branch:
    """A pull request's branch. Each push gives all the hunks that the change then has."""

    def __init__(self):
        self.attribution, self.first_pushed = Attribution({}, {}), {}

    def push(self, by, *places, is_a_rebase=False):
        edited = set() if is_a_rebase else {place.path for place in set(places) ^ set(self.attribution.hunks)}
        writers = {path: frozenset([by] if by else []) for path in edited}
        self.attribution = attribute_push(self.attribution, frozenset(places), self.first_pushed, by, writers)
        self.first_pushed = self.attribution.hunks | self.first_pushed
        return self

    def pushers_of(self, place):
        return {edit.pusher for edit in self.attribution.hunks[place]}

    def removers(self):
        return {place: edit.pusher for place, edit in self.attribution.removals.items()}


def test_a_hunk_is_written_by_whoever_first_pushed_it():
    branch = Branch().push("ann", FIX).push("bob", FIX, TEST)
    assert (branch.pushers_of(FIX), branch.pushers_of(TEST)) == ({"ann"}, {"bob"})


def test_adding_to_someones_hunk_makes_two_writers():
    longer = hunk("-send()", "+retry(send)", "+log()")
    assert Branch().push("ann", FIX).push("bob", longer).pushers_of(longer) == {"ann", "bob"}


def test_replacing_all_of_their_lines_leaves_one():
    other_way = hunk("-send()", "+queue(send)")
    branch = Branch().push("ann", FIX).push("bob", other_way)
    assert (branch.pushers_of(other_way), branch.removers()) == ({"bob"}, {})


def test_a_deletion_stays_its_pushers_when_their_new_line_is_taken_out():
    only_the_deletion = hunk("-send()")
    branch = Branch().push("ann", FIX).push("bob", only_the_deletion)
    assert branch.pushers_of(only_the_deletion) == {"ann", "bob"}


def test_whoever_took_a_line_out_of_a_hunk_stays_its_writer_for_as_long_as_it_lasts():
    branch = Branch().push("ann", hunk("+check()", "+send()")).push("bob", hunk("+send()"))
    later = hunk("+send()", "+log()")
    assert branch.push("ann", later).pushers_of(later) == {"ann", "bob"}


def test_taking_anothers_hunk_out_is_an_edit_and_taking_ones_own_out_is_none():
    assert Branch().push("ann", FIX, TEST).push("bob", TEST).removers() == {FIX: "bob"}
    assert Branch().push("ann", FIX, TEST).push("ann", TEST).removers() == {}


def test_two_unknown_pushers_are_not_taken_for_one_person():
    assert Branch().push(None, FIX, TEST).push(None, TEST).removers() == {FIX: None}


def test_a_hunk_that_comes_back_is_still_its_first_pushers():
    branch = Branch().push("ann", FIX).push("ann", TEST).push("bob", FIX, TEST)
    assert (branch.pushers_of(FIX), branch.removers()) == ({"ann"}, {})


def test_a_rebase_that_changes_the_lines_around_a_hunk_writes_nothing():
    moved = hunk("-send()", "+retry(send)", above="async def upload():")
    assert Branch().push("ann", FIX).push("bob", moved, is_a_rebase=True).pushers_of(moved) == {"ann"}


def test_a_hunk_follows_its_file_through_a_rename():
    renamed = hunk("-send()", "+retry(send)", path="upload.py")
    assert Branch().push("ann", FIX).push("bob", renamed, is_a_rebase=True).pushers_of(renamed) == {"ann"}


def test_a_shared_bracket_does_not_make_two_hunks_one():
    old, new = hunk("+retry(", "+)"), hunk("+queue(", "+)")
    branch = Branch().push("ann", old).push("bob", new)
    assert (branch.pushers_of(new), branch.removers()) == ({"bob"}, {old: "bob"})

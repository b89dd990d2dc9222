from itertools import product

from pathspec import GitIgnoreSpec

from sessionkit.discipline.patterns import matches


def test_patterns_that_are_matched_without_pathspec_mean_what_they_do_with_it():
    names = ("a", "ab", "a.é")
    paths = ["/".join(parts) for depth in (1, 2, 3) for parts in product(names, repeat=depth)]
    patterns = [
        f"{lead}{path}{tail}" for lead in ("", "/") for path in paths[:12] for tail in ("", "/", "/**")
    ]
    patterns += [f"{lead}{name}{tail}" for name in (*names, ".é", "b") for lead in "*/" for tail in ("", "*")]
    patterns += [f"{name}*" for name in names]
    for some in [*zip(patterns), *zip(patterns, reversed(patterns), strict=True)]:
        expected = GitIgnoreSpec.from_lines(some).match_file
        assert [matches(some, path) for path in paths] == list(map(expected, paths)), some

"""Which pairs may start before pytest reaches their items, because that cannot change what happens."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby

import pytest

from .subsets import skipped_by_mark

_OWN_FIXTURES = {
    "cbm_pair",
    "cbm_pairs",
    "cbm_question",
    "cbm_replicate",
    "cbm_worktrees",
    "cbm_project",
    "request",
}


def _plain(item: pytest.Item) -> bool:
    """Another fixture, or a conftest's set-up hook, may prepare the session, patch something or skip."""
    hooks = item.ihook.pytest_runtest_setup.get_hookimpls()
    own_setup = any(hook.plugin_name.endswith("conftest.py") for hook in hooks)
    return not own_setup and _OWN_FIXTURES.issuperset(getattr(item, "fixturenames", ()))


def may_not_run(item: pytest.Item) -> bool:
    """Only pytest can evaluate these marks, and only at set-up."""
    undecided = (mark for mark in item.iter_markers("skipif") if not mark.args or any(mark.args))
    return bool(item.get_closest_marker("xfail") or next(undecided, None))


def blocks(
    items: Sequence[pytest.Item], planned: Collection[pytest.Item], looks_before: Callable[[pytest.Item], int]
) -> Iterator[list[pytest.Item]]:
    """Unbroken runs of plain questions.

    No pair is in flight while any other test runs, since one that patches the clock or PATH would spoil it.
    Nor is one in flight at a look, which would otherwise see the quick pairs and not the slow ones.
    """
    running = (item for item in items if item in planned or not skipped_by_mark(item))
    for plain, block in groupby(running, lambda item: item in planned and _plain(item)):
        if plain:
            yield from (list(part) for _, part in groupby(block, looks_before))

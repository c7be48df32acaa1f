"""Which commits could be tasks, and at which earlier commits they could be asked."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ..source import CODE_SUFFIXES, suffix_of
from ..worktrees.log import Commit, CommitLog, FileChange, Hunk
from . import history_messages as messages
from .history_patches import applies, changed_code
from .scope import is_aside

MOST_FILES = 5
MOST_LINES = 200
LONGEST_MESSAGE = 10_000


@dataclass(frozen=True)
class Candidate:
    """`patches` has the hunks of each file that must change, and `code` their changed lines of code."""

    commit: Commit
    description: str
    patches: dict[str, list[Hunk]]
    code: list[str]


class _Unfit(Exception):
    """Its text is the reason, as it reads after a number of commits."""


def is_source(path: str) -> bool:
    return suffix_of(path) in CODE_SUFFIXES and not is_aside(path)


def can_be_item(path: str) -> bool:
    return path.isprintable() and "::" not in path and path == path.strip()


def candidates(log: CommitLog, commits: Sequence[Commit], left_out: Counter[str]) -> list[Candidate]:
    """`left_out` counts the other commits, by reason."""
    reverted = messages.reverted_in(commit.message for commit in commits)
    found = []
    for commit in commits:
        try:
            found.append(_candidate(log, commit, commit.sha in reverted))
        except _Unfit as reason:
            left_out[str(reason)] += 1
    return found


def _candidate(log: CommitLog, commit: Commit, is_reverted: bool) -> Candidate:
    if len(commit.parents) != 1:
        raise _Unfit("a merge, or the first commit")
    changes = [change for change in commit.changes if is_source(change.path)]
    are_edits = all(change.is_edit and can_be_item(change.path) for change in changes)
    if not (1 <= len(changes) <= MOST_FILES and are_edits):
        raise _Unfit(f"not an edit of 1 to {MOST_FILES} source files")
    if len(commit.message) > LONGEST_MESSAGE:
        raise _Unfit(f"a message of over {LONGEST_MESSAGE:,} characters")
    if is_reverted or messages.is_chore(commit.message.strip().partition("\n")[0]):
        raise _Unfit("a chore, or reverted")
    if not messages.stands_alone(description := messages.description(commit.message)):
        raise _Unfit("the message does not describe the change on its own")
    if messages.names_a_file(description, [change.path for change in changes]):
        raise _Unfit("the message names a file")
    patches, code = _code_changes(log, changes)
    if not 1 <= len(code) <= MOST_LINES:
        raise _Unfit(f"not 1 to {MOST_LINES} lines of code")
    return Candidate(commit, description, patches, code)


def _code_changes(log: CommitLog, changes: Sequence[FileChange]) -> tuple[dict[str, list[Hunk]], list[str]]:
    texts = log.texts(oid for change in changes for oid in (change.before, change.after))
    patches, code = {}, []
    for change in changes:
        hunks = log.hunks(change)
        if lines := changed_code(change.path, hunks, texts[change.before], texts[change.after]):
            patches[change.path] = hunks
            code += lines
    return patches, code


def by_base(
    log: CommitLog, commits: Sequence[Commit], found: Sequence[Candidate]
) -> dict[str, list[Candidate]]:
    """For commits on the first-parent line, latest first: the later candidates whose patches apply there."""
    line, arrivals = _first_parent_line(commits)
    # The commits just before each candidate arrives are the only ones tried.
    positions = sorted({arrivals[each.commit.sha] + 1 for each in found} - {len(line)})
    paths = sorted({path for each in found for path in each.patches})
    ids = log.content_ids((line[position] for position in positions), paths)
    fitting: dict[str, list[Candidate]] = {line[position]: [] for position in positions}
    misfits: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        versions = {base: ids[base, path] for base in fitting if (base, path) in ids}
        texts = log.texts(set(versions.values()))
        for each in (each for each in found if path in each.patches):
            fit = {oid for oid, text in texts.items() if applies(each.patches[path], text)}
            misfits[each.commit.sha] |= {base for base in fitting if versions.get(base) not in fit}
    for position in positions:
        base = line[position]
        later = (each for each in found if arrivals[each.commit.sha] < position)
        fitting[base] = [each for each in later if base not in misfits[each.commit.sha]]
    return fitting


def _first_parent_line(commits: Sequence[Commit]) -> tuple[list[str], dict[str, int]]:
    """The line, latest first, and for each commit the last position on it whose history holds that commit."""
    parents = {commit.sha: commit.parents for commit in commits}
    line = [commits[0].sha]
    while parents.get(line[-1]):
        line.append(parents[line[-1]][0])
    arrivals: dict[str, int] = {}
    for position in reversed(range(len(line))):
        pending = [line[position]]
        while pending:
            if (sha := pending.pop()) not in arrivals:
                arrivals[sha] = position
                pending += parents.get(sha, ())
    return line, arrivals

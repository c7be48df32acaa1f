"""What an agent could find about each task at the commit where it is asked, in the files and in `git log`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..source import WORD, Source
from .history_commits import Candidate, is_source
from .history_messages import FEWEST_WORDS, identifiers, words_of

# A passage repeats a description if so few lines hold this share of the words that it begins with.
_PASSAGE_LINES = 3
_SHARE_REPEATED = 0.8
_SHORTEST_SUBJECT = 4
_FEW_FILES = 3


class Evidence:
    """Reads each file and each commit message once, for all the candidates."""

    def __init__(self, candidates: Sequence[Candidate], source: Source, messages: Iterable[str]) -> None:
        self._openings = {each.commit.sha: _opening(each.description) for each in candidates}
        self._repeated: set[str] = set()
        self._holders: dict[str, set[str]] = defaultdict(set)
        sought = {name for each in candidates for name in _names(each)}
        for path in source.files:
            if "\0" not in (text := source.text(path)):
                self._note_repeats(text)
                for name in sought.intersection(WORD.findall(text)):
                    self._holders[name].add(path)
        for message in messages:
            self._note_repeats(message)

    def _note_repeats(self, text: str) -> None:
        words = set(words_of(text))
        possible = {sha: opening for sha, opening in self._openings.items() if _covers(words, opening)}
        if not possible:
            return
        lines = [set(words_of(line)) for line in text.splitlines()]
        for start in range(len(lines)):
            passage = set[str]().union(*lines[start : start + _PASSAGE_LINES])
            self._repeated.update(sha for sha, opening in possible.items() if _covers(passage, opening))

    def is_repeated(self, candidate: Candidate) -> bool:
        """Whether a changelog, a comment or an earlier commit already describes the change."""
        return candidate.commit.sha in self._repeated

    def absent_names(self, candidate: Candidate) -> list[str]:
        """The identifiers of its description and its patch that no file holds."""
        return sorted(name for name in _names(candidate) if not self._holders[name])

    def is_look_up(self, candidate: Candidate) -> bool:
        """Whether a search for an identifier of the description finds a file of the answer among a few."""
        for name in identifiers(candidate.description):
            found = set(filter(is_source, self._holders[name]))
            if len(found) <= _FEW_FILES and not found.isdisjoint(candidate.patches):
                return True
        return False


def _names(candidate: Candidate) -> set[str]:
    return identifiers("\n".join([candidate.description, *candidate.code]))


def _opening(description: str) -> set[str]:
    subject = words_of(description.partition("\n")[0])
    return set(subject if len(subject) >= _SHORTEST_SUBJECT else words_of(description)[:FEWEST_WORDS])


def _covers(words: set[str], opening: set[str]) -> bool:
    return len(words & opening) >= _SHARE_REPEATED * len(opening)

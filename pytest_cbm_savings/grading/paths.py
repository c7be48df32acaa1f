"""Finds paths in text, and the files that they mean, in a time that does not grow with the repository."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property

from ..source import CODE_SUFFIXES, Source, suffix_of

# Chinese, Japanese and Korean put no space around a name, so their letters must end it.
UNSPACED = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUN = re.compile(rf"(?:[^\W{UNSPACED}]|[./@+-])++")
_URL = re.compile(r"\b(?!file:)[a-z]{2,10}://\S+")
_BACKSLASH = re.compile(r"(?<=[\w.])\\(?=\w)")
_NOT_A_FILE = re.compile(r"(?:self|this|cls)\.|[A-Z][a-z0-9]*\.js$")
MAX_PATH = 1000


def plain(text: str) -> str:
    """Without URLs and Markdown's escapes, and with forward slashes."""
    return _BACKSLASH.sub("/", _URL.sub(" ", re.sub(r"\\([_*\[\]])", r"\1", text)))


def _tails(path: str) -> Iterator[str]:
    yield path
    yield from (path[slash.end() :] for slash in re.finditer("/", path))


class Paths:
    def __init__(self, source: Source, project: str) -> None:
        self._source = source
        self._project = project
        self._by_tail = cache(self._index_tails)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in sorted(self._source.files):
            paths[posixpath.basename(path)].append(path)
        return dict(paths)

    def _index_tails(self, name: str) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self._by_name[name]:
            for tail in _tails(path):
                paths[tail].append(path)
        return dict(paths)

    @cached_property
    def directories(self) -> dict[str, list[str]]:
        """The files directly in each directory. The root is the empty string."""
        found: dict[str, list[str]] = {}
        for path in sorted(self._source.files):
            directory = posixpath.dirname(path)
            found.setdefault(directory, []).append(path)
            while directory and (directory := posixpath.dirname(directory)) not in found:
                found[directory] = []
        return found

    @cached_property
    def _unusual(self) -> tuple[set[str], dict[str, list[tuple[int, int]]]]:
        """Paths with spaces or brackets cannot be told from prose by their form, so they are sought by name.

        For the last ordinary run of characters in each, this gives how far the path reaches from its start.
        """
        tails = {tail for path in self._source.files if not _RUN.fullmatch(path) for tail in _tails(path)}
        tails = {tail for tail in tails if not _RUN.fullmatch(tail)}
        reaches = defaultdict(set)
        for tail in tails:
            if runs := list(_RUN.finditer(tail)):
                reaches[runs[-1][0].rstrip("./-")].add((runs[-1].start(), len(tail) - runs[-1].start()))
        return tails, {run: sorted(reach, reverse=True) for run, reach in reaches.items()}

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where each word, dotted name or path stands."""
        unusual, reaches = self._unusual
        found: list[tuple[int, int]] = []
        for run in _RUN.finditer(text):
            token = run[0].rstrip("./-")
            start, end = run.start(), run.start() + len(token)
            for back, forward in reaches.get(token, ()):
                if back <= start and text[start - back : start + forward] in unusual:
                    start, end = start - back, start + forward
                    break
            while found and found[-1][1] > start:
                found.pop()
            if token:
                found.append((start, end))
        return found

    def tokens(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self.spans(text)]

    def ending_in(self, tail: str) -> list[str]:
        if tail in self._source.files:
            return [tail]
        name = posixpath.basename(tail)
        return self._by_tail(name).get(tail, []) if name in self._by_name else []

    def resolve(self, token: str, directories: Collection[str] = ()) -> list[str]:
        """The files that it may mean: by its path, the end of it, or a path that leads through the root.

        Of several, the one in one of the `directories` is meant.
        """
        if len(token) > MAX_PATH:
            return []
        tail = re.sub(r"^(?:@|\.*/)+", "", token.rpartition(".../")[2])
        tails = [token, tail]
        if f"/{self._project}/" in f"/{tail}":
            tails.append(f"/{tail}".split(f"/{self._project}/", 1)[1])
        if emphasised := re.fullmatch(r"(_{1,2})(.+)\1", token):
            tails.append(emphasised[2])
        found = next(filter(None, map(self.ending_in, tails)), [])
        completed = self.completed(tail, directories) if len(found) > 1 else []
        return completed if len(completed) == 1 else found

    def completed(self, tail: str, directories: Collection[str]) -> list[str]:
        return [path for each in directories if (path := f"{each}/{tail}") in self._source.files]

    def directories_in(self, text: str, most: int = 20) -> list[str]:
        """The first directories that the text names, alone or as those of its files."""
        found: dict[str, None] = {}
        for token in self.tokens(text):
            path = token.removeprefix("./")
            directory = posixpath.dirname(path) if path in self._source.files else path
            if directory and directory in self.directories and len(found) < most:
                found[directory] = None
        return list(found)

    def looks_like_a_file(self, token: str) -> bool:
        suffix = suffix_of(token)
        is_known = suffix in CODE_SUFFIXES or (suffix in self._source.suffixes and not suffix[1:].isdigit())
        return is_known and not _NOT_A_FILE.match(posixpath.basename(token))

    def is_invented(self, token: str, with_lines: bool) -> bool:
        """Whether prose offers this unknown file as the repository's, not as an example or a dependency's."""
        if not self.looks_like_a_file(token):
            return False
        top, slash, _ = token.removeprefix("./").partition("/")
        return bool(top and top in self.directories) if slash else with_lines

"""Where each word occurs in the project's own code. A file is parsed only when a name leads there."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ..source import Source, definitions_in, suffix_of
from .languages import are_kin, language_of
from .scope import is_aside
from .syntax import Definition, Span, Syntax, is_within, parse

# Nothing is proved of a name in more files, or more often in one. That bounds the work for each name.
MAX_FILES = 40
MAX_IN_A_FILE = 200
# Larger files are generated or minified. Their names are in doubt.
MAX_PARSED_BYTES = 500_000
_NOT_CODE = frozenset(
    {".md", ".mdx", ".rst", ".txt", ".adoc", ".po", ".pot", ".mo"}
    | {".png", ".jpg", ".jpeg", ".gif", ".ico", ".pdf", ".zip", ".gz", ".jar", ".woff", ".woff2", ".ttf"}
)
_WORD_BYTE = rb"[A-Za-z0-9_\x80-\xff]"
_ONLY_WORDS = bytes(byte if re.match(_WORD_BYTE, bytes([byte])) else 32 for byte in range(256))


class Unprovable(Exception):
    """The source does not settle the answer. The message says why."""


class Place(NamedTuple):
    """One occurrence of a name."""

    path: str
    syntax: Syntax
    span: Span

    @property
    def is_in_test(self) -> bool:
        return is_within(self.span, self.syntax.tests)

    @property
    def line(self) -> int:
        return self.syntax.code.count(b"\n", 0, self.span[0]) + 1

    def doubt(self, what: str) -> Unprovable:
        return Unprovable(f"{self.syntax.text(self.span)} at {self.path}:{self.line} {what}")


class SourceIndex:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.parsed = cache(self._parsed)
        self.definitions = cache(self._definitions)
        self.is_module = cache(self._is_module)
        self._places_in = cache(self._find_places)
        self.directories: dict[str, list[str]] = defaultdict(list)
        self._own: dict[bytes, list[str]] = defaultdict(list)
        self._aside: dict[bytes, list[str]] = defaultdict(list)
        for path in sorted(source.files):
            aside = is_aside(path)
            self.directories[posixpath.dirname(path)].append(path)
            if language_of(path) or not (aside or suffix_of(path) in _NOT_CODE):
                files_with = self._aside if aside else self._own
                for word in set(source.text(path).encode().translate(_ONLY_WORDS).split()):
                    files_with[word].append(path)

    def files_with(self, name: str) -> list[str]:
        return self._own.get(name.encode(), [])

    def aside_with(self, name: str) -> list[str]:
        """The tests, examples and the like that hold the word. They are never parsed."""
        return self._aside.get(name.encode(), [])

    def aside_defining(self, name: str) -> list[str]:
        def defines(path: str) -> bool:
            lines = "\n".join(line for line in self.source.lines(path) if name in line)
            return any(found == name for found, _ in definitions_in(lines, path))

        return list(filter(defines, self.aside_with(name)))

    def _parsed(self, path: str) -> Syntax | None:
        if not (language := language_of(path)):
            return None
        # The grammar of Go needs a last line that ends.
        code = self.source.text(path).encode() + b"\n"
        return parse(path, code, language) if len(code) <= MAX_PARSED_BYTES else None

    def syntax(self, path: str) -> Syntax:
        if syntax := self.parsed(path):
            return syntax
        raise Unprovable(f"{path} cannot be parsed")

    def _is_module(self, importer: str, module: str, path: str) -> bool:
        return self.syntax(importer).language.is_module(self.source, importer, module, path)

    def _few_files_with(self, name: str) -> list[str]:
        if len(paths := self.files_with(name)) > MAX_FILES:
            raise Unprovable(f"{name} occurs in more than {MAX_FILES} files")
        return paths

    def _definitions(self, name: str) -> list[Definition]:
        """All that the project's own code defines under the name, in the languages that are parsed."""
        found = (each for path in self._few_files_with(name) for each in self.definitions_in(path))
        return [each for each in found if each.name == name]

    def definitions_in(self, path: str) -> list[Definition]:
        found = self.syntax(path).definitions if language_of(path) else []
        return [each for each in found if not each.marked_as_test]

    def places(self, subject: Definition) -> Iterator[Place]:
        """Each place where its name is code, other than the name of a definition."""
        home = self.syntax(subject.path).language
        paths = self._few_files_with(subject.name)
        for path in paths:
            if not (language := language_of(path)) or not are_kin(home, language):
                raise Unprovable(f"{subject.name} occurs in {path}, which is not {home.name}")
        if subject.path not in paths:
            raise Unprovable(f"{subject.item} is in a test, an example or the like")
        # Its own file is parsed already, and a doubt there saves parsing the rest.
        for path in sorted(paths, key=lambda path: path != subject.path):
            yield from self._places_in(path, subject.name)

    def _find_places(self, path: str, name: str) -> list[Place]:
        syntax, word = self.syntax(path), re.escape(name.encode())
        pattern = re.compile(b"%b(?<!%b%b)(?!%b)" % (word, _WORD_BYTE, word, _WORD_BYTE))
        if len(spans := [match.span() for match in pattern.finditer(syntax.code)]) > MAX_IN_A_FILE:
            raise Unprovable(f"{name} occurs more than {MAX_IN_A_FILE} times in {path}")

        def is_inert(span: Span) -> bool:
            return span in syntax.mentions or span in syntax.defined or is_within(span, syntax.comments)

        return [Place(path, syntax, span) for span in spans if span in syntax.receivers or not is_inert(span)]

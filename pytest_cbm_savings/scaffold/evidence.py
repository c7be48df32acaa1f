"""What the source proves about a name. Every place where the word occurs must be accounted for."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ..source import Source, suffix_of
from .languages import are_kin, language_of
from .syntax import Definition, Span, Syntax, parse

# A name in more files, or more often in one, is not asked about. That bounds the work for each name.
MAX_FILES = 12
MAX_IN_A_FILE = 100
# Larger files are generated or minified. Their names are in doubt.
MAX_PARSED_BYTES = 500_000
_NOT_CODE = frozenset(
    {".md", ".rst", ".txt", ".adoc", ".po", ".pot", ".mo"}
    | {".png", ".jpg", ".jpeg", ".gif", ".ico", ".pdf", ".zip", ".gz", ".jar", ".woff", ".woff2", ".ttf"}
)
_WORD_BYTE = rb"[A-Za-z0-9_]"
_ONLY_WORDS = bytes(byte if re.match(_WORD_BYTE, bytes([byte])) else 32 for byte in range(256))


class Call(NamedTuple):
    """`caller` is `None` unless the call is in the body of a named function that is not nested."""

    path: str
    line: int
    caller: Definition | None


class Evidence:
    """It indexes the words of every file, and parses a file only when a name leads there."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.syntax = cache(self._syntax)
        self.calls = cache(self._calls)
        self.directories: dict[str, list[str]] = defaultdict(list)
        self._files_with: dict[bytes, list[str]] = defaultdict(list)
        for path in sorted(source.files):
            self.directories[posixpath.dirname(path)].append(path)
            if suffix_of(path) not in _NOT_CODE:
                for word in set(source.text(path).encode().translate(_ONLY_WORDS).split()):
                    if len(paths := self._files_with[word]) <= MAX_FILES:
                        paths.append(path)

    def _syntax(self, path: str) -> Syntax | None:
        if not (language := language_of(path)):
            return None
        code = self.source.text(path).encode()
        return parse(path, code, language) if len(code) <= MAX_PARSED_BYTES else None

    def _places(self, subject: Definition) -> Iterator[tuple[str, Syntax, Span] | None]:
        """Each other place where its name is code, or `None` for a file that cannot be accounted for."""
        name, home = subject.name.encode(), language_of(subject.path)
        paths = self._files_with.get(name, [])
        if not home or not 0 < len(paths) <= MAX_FILES:
            yield None
            return
        pattern = re.compile(b"%b(?<!%b%b)(?!%b)" % (name, _WORD_BYTE, name, _WORD_BYTE))
        for path in paths:
            syntax = self.syntax(path)
            spans = [match.span() for match in pattern.finditer(syntax.code)] if syntax else []
            if not syntax or not are_kin(home, syntax.language) or len(spans) > MAX_IN_A_FILE:
                yield None
                return
            for span in spans:
                is_inert = span in syntax.mentions or syntax.in_comment(span)
                if span in syntax.receivers or not (is_inert or syntax.defined.get(span) == subject):
                    yield path, syntax, span

    def is_unique(self, subject: Definition) -> bool:
        """Whether nothing else in the repository is, or may be, defined under its name."""
        return subject.plain and all(place and _only_reads(*place[1:]) for place in self._places(subject))

    def _calls(self, subject: Definition) -> tuple[Call, ...]:
        """All its calls by name, or none if it is recursive or if anything about them is in doubt."""
        if subject.kind != "function" or subject.open or not subject.plain:
            return ()
        calls = []
        for place in self._places(subject):
            if not place or not (call := self._call(subject, *place)) or call.caller == subject:
                return ()
            calls.append(call)
        return tuple(calls)

    def callers(self, subject: Definition) -> list[Definition]:
        """All the functions that call it, or none if a call has no one caller to name."""
        found = dict.fromkeys(call.caller for call in self.calls(subject))
        return [] if None in found else list(filter(None, found))

    def _call(self, subject: Definition, path: str, syntax: Syntax, span: Span) -> Call | None:
        """The call at this place, if it surely is one, and of the subject."""
        receiver, caller = syntax.receivers.get(span), syntax.caller_at(span)
        if receiver is None or (subject.private and path != subject.path):
            return None
        if not subject.owner and receiver:
            is_sure = self._all_are(syntax.aliases.get(receiver), syntax, path, subject)
        elif not subject.owner:
            is_sure = self._knows(path, syntax, subject.name, subject)
        elif caller and receiver in syntax.language.selves:
            is_sure = caller.owner == subject.owner and path == subject.path
        elif caller and receiver == caller.self_name:
            is_sure = caller.owner == subject.owner and self._reaches(path, syntax, subject)
        else:
            is_sure = receiver == subject.owner and self._knows(path, syntax, receiver, subject)
        return Call(path, syntax.code.count(b"\n", 0, span[0]) + 1, caller) if is_sure else None

    def _knows(self, path: str, syntax: Syntax, name: str, subject: Definition) -> bool:
        """Whether the bare name means, in this file, what the subject's file defines."""
        if name not in syntax.members:
            return name not in syntax.aliases and self._reaches(path, syntax, subject)
        # Java imports a class by the name of its file, and the others import it from its file.
        is_file = syntax.language.reach == "directory"
        return self._all_are((syntax.aliases if is_file else syntax.members).get(name), syntax, path, subject)

    def _reaches(self, path: str, syntax: Syntax, subject: Definition) -> bool:
        """Whether this file knows the subject without an import."""
        if path == subject.path:
            return not subject.only_exported
        if syntax.language.reach == "directory":
            return posixpath.dirname(path) == posixpath.dirname(subject.path)
        return syntax.language.reach == "declared" and self._is_declared(subject.name.encode())

    def _is_declared(self, name: bytes) -> bool:
        """Without a prototype, a C function may only stand in for a library's, in some other program."""
        syntaxes = filter(None, map(self.syntax, self._files_with[name]))
        return any(each.code[start:end] == name for each in syntaxes for start, end in each.mentions)

    def _all_are(self, modules: set[str] | None, syntax: Syntax, path: str, subject: Definition) -> bool:
        is_module = syntax.language.is_module
        return bool(modules) and all(is_module(self.source, path, m, subject.path) for m in modules or ())


def _only_reads(syntax: Syntax, span: Span) -> bool:
    return span not in syntax.defined and (span in syntax.receivers or span in syntax.uses)

"""The source at the measured commit, as grading and validation read it, independently of CBM."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

CODE_SUFFIXES = frozenset(
    {".py", ".pyi", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".scala"}
    | {".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".rb", ".php", ".swift", ".lua", ".ex", ".dart", ".zig"}
)
WORD = re.compile(r"\w+")

_MODIFIERS = r"export|default|async|pub(?:\(\w+\))?|public|private|protected|static|final|abstract|unsafe"
_KEYWORDS = "def|class|function|func|fn|fun|struct|interface|trait|enum|type"
# What stands before the name where a keyword introduces it. The optional parentheses are Go's receiver.
_PREFIX = rf"^[ \t]*(?:(?:{_MODIFIERS}) )*(?:{_KEYWORDS}) (?:\([^)\n]*\) )?"
_NO_STATEMENT = r"(?!(?:if|else|for|while|switch|catch|return|new|throw|func|function)\b)"
_BY_KEYWORD = re.compile(
    rf"{_PREFIX}(\w+)(?=[ ]?[(\[<{{:=]| (?:struct|interface|extends|implements)\b|\r?$)",
    re.MULTILINE,
)
_DEFINITION = re.compile(
    f"{_BY_KEYWORD.pattern}"
    # Functions and methods with no keyword: any types, a name, parameters and an opening brace.
    rf"|^[ \t]*(?:{_NO_STATEMENT}[\w<>\[\],.?]+[ *]+){{0,6}}{_NO_STATEMENT}(\w+)\([^;(){{}}]{{0,300}}\)"
    r"(?: throws [\w., ]{1,200}?|: [\w<>\[\]|., ]{1,100}?)?\s{0,20}\{"
    # JavaScript's functions that are assigned to a name.
    r"|^(?:export )?const (\w+) = (?:async )?(?:function\b|\([^()\n]{0,300}\)(?::[^=\n]{1,100})? =>)",
    re.MULTILINE,
)


def split_lines(text: str) -> list[str]:
    """Lines as git and editors number them. `str.splitlines` also breaks at form feeds."""
    lines = text.replace("\r\n", "\n").split("\n")
    return lines[:-1] if lines[-1] == "" else lines


def definitions_in(text: str, path: str = "") -> Iterator[tuple[str, bool]]:
    """Each name that the text appears to define, and whether it does so at the top level."""
    # Python has only keywords, and the other forms are slow to rule out.
    for match in (_BY_KEYWORD if path.endswith((".py", ".pyi")) else _DEFINITION).finditer(text):
        yield match[match.lastindex or 0], not match[0][0].isspace()


def says(text: str, phrase: str) -> bool:
    """Whether the text holds the phrase in its own letter case, with any spacing, as whole words."""
    before = r"(?<!\w)" if WORD.match(phrase) else ""
    after = r"(?!\w)" if WORD.match(phrase[-1]) else ""
    words = phrase.split()
    return words[0] in text and bool(re.search(before + r"\s+".join(map(re.escape, words)) + after, text))


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


class Source:
    """The files that agents can see. `read` gives their bytes at the commit, whatever a worktree holds."""

    def __init__(self, files: Iterable[str], read: Callable[[str], bytes]) -> None:
        self.files = frozenset(files)
        self.text = lru_cache(maxsize=256)(lambda path: read(path).decode("utf-8-sig", errors="replace"))

    def lines(self, path: str) -> list[str]:
        return split_lines(self.text(path))

    @cached_property
    def code_files(self) -> list[str]:
        return sorted(path for path in self.files if suffix_of(path) in CODE_SUFFIXES)

    @cached_property
    def suffixes(self) -> frozenset[str]:
        return frozenset(map(suffix_of, self.files)) - {""}

    @cached_property
    def definitions(self) -> dict[str, frozenset[str]]:
        """The names that each code file defines, for the files that define any."""
        found = {
            path: {name for name, _ in definitions_in(self.text(path), path)} for path in self.code_files
        }
        return {path: frozenset(names) for path, names in found.items() if names}

    @cached_property
    def symbols(self) -> frozenset[str]:
        return frozenset(name for names in self.definitions.values() for name in names)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in sorted(self.files):
            paths[path.rpartition("/")[2]].append(path)
        return dict(paths)

    def ending_in(self, tail: str) -> list[str]:
        """The file with this path, or else every file whose path ends with it."""
        if tail in self.files:
            return [tail]
        return [path for path in self._by_name.get(tail.rpartition("/")[2], ()) if path.endswith("/" + tail)]

    def absent_words(self, words: Iterable[str], likely: Iterable[str] = ()) -> set[str]:
        """The words that occur in no path and no file. `likely` files are read first."""
        absent = set(words).difference(WORD.findall("\n".join(self.files)))
        for path in dict.fromkeys([*likely, *self.code_files, *sorted(self.files)]):
            if not absent:
                break
            text = self.text(path)
            # A substring test is far quicker than splitting into words, while few are left to find.
            if len(absent) > 50 or any(word in text for word in absent):
                absent.difference_update(WORD.findall(text))
        return absent

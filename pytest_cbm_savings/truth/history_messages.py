"""Turns a commit message into the description of a task, and tells whether that gives its answer away."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ..source import CODE_SUFFIXES, WORD, says

FEWEST_WORDS = 8
MOST_WORDS = 300

# As in `fix(client)!: `, `ignore/types: ` and `[router] `, which mostly name a part of the path.
_PREFIX = re.compile(r"^(?:[\w./,-]+ ?(?:\([^()]*\))?!?: +|\w+\([^()]*\)!?:|\[[^\]]*\]:? *|:\w+: *)+")
_CHORE_LABEL = re.compile(
    r"\b(?:chore|docs?|style|tests?|ci|build|deps|refactor|release|lint|revert|wip|fixup)\b", re.IGNORECASE
)
# Work that has no one place, or that changes no behaviour.
_CHORE = re.compile(
    r"^(?:revert|merge|release|bump|format|rename|refactor|simplify|fixup!|squash!)"
    r"|\b(?:typos?|spelling|grammar|(?:es)?lint\w*|clippy|mypy|pyright|prettier|gofmt|rustfmt|reformat\w*"
    r"|moderni[sz]\w+|clean ?up|unused|docs|documentation|docstrings?|readme|changelog|comments?"
    r"|code style|code review|jsdoc|wip|(?:add|fix|update|write)\w* (?:\w+ )?tests?)\b",
    re.IGNORECASE,
)
_TRAILER = re.compile(r"(?:[\w-]+-(?:by|id|to|on)|cc|pr-url):|-{3,}$|.*<\S+@\S+>", re.IGNORECASE)
_LINK = r"(?:https?://[^\s)]+|(?:[\w.-]+/[\w.-]+)?#\d+\b|\b(?:GH-|issue )\d+\b:?)"
_REFERENCE = re.compile(
    rf" ?\(?(?:\b(?:(?:fix|close|resolve)[sd]?|fixe[sd]|fixing|refs?|see|issue|pr):? *)?{_LINK}\)?",
    re.IGNORECASE,
)
_COMMIT_ID = re.compile(r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,64}\b")
_REVERTED = re.compile(r"This reverts commit ([0-9a-f]{40,64})")
_FILE_NAME = re.compile(r"[\w-](\.\w+)\b(?!\()")
_WORD_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_IDENTIFIER = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_]_[^\W_]")
# Files that are known by their directory's name.
_PLAIN_STEMS = {"index", "__init__", "mod", "lib", "main"}


def is_chore(line: str) -> bool:
    prefix = _PREFIX.match(line)
    return bool((prefix and _CHORE_LABEL.search(prefix[0])) or _CHORE.search(_PREFIX.sub("", line)))


def reverted_in(messages: Iterable[str]) -> set[str]:
    return {sha for message in messages for sha in _REVERTED.findall(message)}


def description(message: str) -> str:
    """The message without prefixes, links, people, repeated lines and the chores that a squash lists."""
    subject, *body = (line.rstrip() for line in message.strip().splitlines() or [""])
    lines = [_REFERENCE.sub("", _PREFIX.sub("", subject)).strip()]
    seen = {tuple(words_of(lines[0]))}
    for line in body:
        is_listed = line.startswith(("* ", "- "))
        text = line[2:] if is_listed else line
        if _TRAILER.match(text.strip()) or (is_listed and is_chore(text)):
            continue
        # Elsewhere, a word before a colon is part of a sentence or of quoted output.
        if is_listed or re.match(r"(?:fix|feat|perf)\b", text):
            text = _PREFIX.sub("", text)
        text = _REFERENCE.sub("", text).rstrip()
        words = tuple(words_of(text))
        if not line or (text and words not in seen and (words or text == line)):
            lines.append(f"- {text}" if is_listed else text)
        if words:
            seen.add(words)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def words_of(text: str) -> list[str]:
    return WORD.findall(text.lower())


def stands_alone(text: str) -> bool:
    """Whether it says enough, and leans on no other commit. A squash's short steps add up to nothing."""
    lines = (line.split() for line in text.splitlines())
    telling = sum(len(words) for words in lines if words[:1] != ["-"] or len(words) > FEWEST_WORDS)
    return telling >= FEWEST_WORDS and len(text.split()) <= MOST_WORDS and not _COMMIT_ID.search(text)


def identifiers(text: str) -> set[str]:
    """The words that are spelled as only code is: `add_tax`, `addTax` and `HTTPError`."""
    return {word for word in WORD.findall(text) if _IDENTIFIER.search(word)}


def names_a_file(text: str, paths: Iterable[str]) -> bool:
    """Whether it has any source file's name, or the stem or directory of one of these, however spelled."""
    if any(suffix.lower() in CODE_SUFFIXES for suffix in _FILE_NAME.findall(text)):
        return True
    parts = _parts(text)
    spelled = {"".join(parts[start : start + size]) for start in range(len(parts)) for size in range(1, 9)}
    for path in paths:
        for name in ("".join(_parts(stem)) for stem in stems_of(path)):
            if not spelled.isdisjoint({name, f"{name}s", f"{name}es", name.removesuffix("s")}):
                return True
        if (directory := PurePosixPath(path).parent.name) and says(text, f"/{directory}"):
            return True
    return False


def stems_of(path: str) -> list[str]:
    """The file's name without suffixes, and then its directory's if that is what it is known by."""
    file = PurePosixPath(path)
    stem = file.name.lstrip(".").partition(".")[0]
    return [stem, file.parent.name] if stem in _PLAIN_STEMS and file.parent.name else [stem]


def _parts(text: str) -> list[str]:
    return [part.lower() for part in _WORD_PART.findall(text)]

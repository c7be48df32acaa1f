"""Checks, before any spending, that what questions expect can be found and that answers cannot."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from ..errors import some
from ..source import WORD, Source, says
from ..worktrees.frozen import FrozenWorktrees
from .items import Item, Outlines
from .questions import Declared
from .schema import Place

# Looking for copies costs a pass over the tree per phrase, so large sets are sampled evenly.
MAX_PHRASES_SOUGHT = 40
_SHORTEST_PHRASE = 20
_DATA_FILES = ["*.py", "*.json", "*.jsonl", "*.yaml", "*.yml", "*.csv", "*.tsv", "*.toml"]


def ground_truth_problems(declared: Sequence[Declared], frozen: FrozenWorktrees) -> list[str]:
    return [*expectation_problems(declared, frozen), *_leaks(declared, frozen)]


def expectation_problems(declared: Sequence[Declared], frozen: FrozenWorktrees) -> list[str]:
    return [
        *_item_problems(declared, frozen),
        *_file_problems(declared, frozen),
        *_word_problems(declared, frozen),
    ]


def _stale(entry: Declared, place: Place, problem: str) -> str:
    key = ".".join(part for part in place if isinstance(part, str))
    sentence = problem if problem.endswith((".", "?")) else f"{problem}."
    remedy = f"Update `{key}` of the question {entry.question.id}, or remove the question."
    return f"{entry.location.of(*place)}: {sentence} {remedy}"


def _items(entry: Declared) -> Iterator[tuple[Place, Item]]:
    expect = entry.question.expect or {}
    for key, items in (("items", expect.get("items", ())), ("allowed", expect.get("allowed", ()))):
        for index, text in enumerate(items):
            yield ("expect", key, index), Item.parse(text)
    if "source" in expect:
        yield ("expect", "source"), Item.parse(expect["source"])


def _item_problems(declared: Sequence[Declared], frozen: FrozenWorktrees) -> Iterator[str]:
    outlines = Outlines(frozen.source)
    for entry in declared:
        for place, item in _items(entry):
            problem = file_problem(item.path, frozen) or _symbol_problem(item, outlines, frozen)
            if not problem and place == ("expect", "source"):
                problem = _quotation_problem(item, outlines, frozen.source)
            if problem:
                yield _stale(entry, place, problem)


def _symbol_problem(item: Item, outlines: Outlines, frozen: FrozenWorktrees) -> str | None:
    if not item.names or (outline := outlines.of(item.path)).find(item.names):
        return None
    # Where the file cannot be parsed, it is enough that the names occur in it.
    if not outline.is_complete and all(says(frozen.source.text(item.path), name) for name in item.names):
        return None
    close = get_close_matches(item.names[-1], outline.by_name, n=1)
    hint = f". Did you mean {Item(item.path, outline.by_name[close[0]][0].names)}?" if close else ""
    return f"{item.path} does not define {'.'.join(item.names)} at {frozen.repository.sha[:7]}{hint}"


def _quotation_problem(item: Item, outlines: Outlines, source: Source) -> str | None:
    if not item.names:
        return None if source.text(item.path).strip() else f"{item.path} is empty"
    meant = sorted({str(Item(item.path, each.names)) for each in outlines.of(item.path).find(item.names)})
    if not meant:
        return f"{item.path} cannot be parsed, so the lines of {item} are unknown. `mentions` can hold some"
    return f"{item} may be any of {some(meant)}" if len(meant) > 1 else None


def _files(entry: Declared) -> Iterator[tuple[Place, str]]:
    for index, path in enumerate((entry.question.expect or {}).get("cites", ())):
        yield ("expect", "cites", index), path
    if entry.question.target and "file" in entry.question.target:
        yield ("target", "file"), entry.question.target["file"]


def _phrases(entry: Declared) -> Iterator[tuple[Place, str]]:
    for index, phrase in enumerate((entry.question.expect or {}).get("mentions", ())):
        yield ("expect", "mentions", index), phrase
    if entry.question.target and "symbol" in entry.question.target:
        yield ("target", "symbol"), entry.question.target["symbol"]


def file_problem(path: str, frozen: FrozenWorktrees) -> str | None:
    if path in frozen.source.files:
        return None
    if path in frozen.repository.tree:
        return f"{path} is withheld from the worktrees, so no agent can see it"
    similar = frozen.source.ending_in(path.replace("\\", "/").rpartition("/")[2].partition(":")[0])
    hint = f". Did you mean {similar[0]}?" if similar else ""
    return f"{path} does not exist at {frozen.repository.sha[:7]}{hint}"


def _file_problems(declared: Sequence[Declared], frozen: FrozenWorktrees) -> Iterator[str]:
    for entry in declared:
        for place, path in _files(entry):
            if problem := file_problem(path, frozen):
                yield _stale(entry, place, problem)


def _word_problems(declared: Sequence[Declared], frozen: FrozenWorktrees) -> Iterator[str]:
    words = {word for entry in declared for _, phrase in _phrases(entry) for word in WORD.findall(phrase)}
    likely = [path for entry in declared for _, path in _files(entry) if path in frozen.source.files]
    absent = frozen.source.absent_words(words, likely)
    for entry in declared:
        for place, phrase in _phrases(entry):
            if missing := [word for word in WORD.findall(phrase) if word in absent]:
                absence = f"{missing[0]} does not exist at {frozen.repository.sha[:7]}"
                yield _stale(entry, place, f"{absence}, outside the withheld files. Letter case matters.")


def _opening(text: str) -> str:
    """The start of a text, up to any character that a file format may have escaped."""
    for index, character in enumerate(text[:120]):
        if character in "\"'\\" or not " " <= character <= "~":
            return text[:index]
    return text[:120]


def _leaks(declared: Sequence[Declared], frozen: FrozenWorktrees) -> Iterator[str]:
    """A visible data file that holds a question together with its answer, such as the file it came from."""
    usable = [e for e in declared if len(_opening(e.question.question)) >= _SHORTEST_PHRASE and _answers(e)]
    sample = usable[:: len(usable) // MAX_PHRASES_SOUGHT + 1]
    if not sample:
        return
    phrases = [_opening(entry.question.question) for entry in sample]
    for path in frozen.repository.files_containing(phrases, _DATA_FILES):
        if path in frozen.source.files and (entry := _leaked(sample, frozen.source, path)):
            yield (
                f"{entry.location.of()}: {path} holds this question and its answer, and agents could read "
                f"it. Add it to the `withhold` setting, or pass --cbm-withhold={path}."
            )


def _answers(entry: Declared) -> list[str]:
    expect = entry.question.expect or {}
    expected = [*expect.get("mentions", ()), *expect.get("cites", ()), *expect.get("items", ())]
    expected += filter(None, map(_opening, [expect.get("source", ""), *expect.get("facts", ())]))
    return expected or ([_opening(entry.question.answer)] if entry.question.answer else [])


def _leaked(sample: Sequence[Declared], source: Source, path: str) -> Declared | None:
    text = source.text(path)
    holds = (e for e in sample if all(part in text for part in (_opening(e.question.question), *_answers(e))))
    return next(holds, None)

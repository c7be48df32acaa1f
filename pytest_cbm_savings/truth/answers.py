"""The complete answer to each kind of target, or the reason why the source does not prove one."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ..records.targets import HOPS, Difficulty, Target
from ..source import CODE_SUFFIXES, suffix_of
from . import go_interfaces
from .calls import caller_at, calls_of, passings_of
from .effort import calls_to_trace
from .index import Place, SourceIndex, Unprovable
from .languages import language_of
from .names import Gone, check_unique, find
from .scope import is_aside
from .subtypes import direct_subtypes
from .syntax import Definition

NAVIGATION_CALLS = 5
# A longer list tests an agent's patience, and no longer its search.
MAX_ITEMS = 60


@dataclass(frozen=True)
class ProvenAnswer:
    """`depth` is the longest chain in it, and `tool_calls` what an agent with search and read needs."""

    items: list[str]
    allowed: list[str] = field(default_factory=list)
    depth: int = 1
    tool_calls: int = 1
    # For callers, whether any is in another file than the subject.
    leaves_its_file: bool = False
    # For a quotation, the definition to quote.
    quoted: Definition | None = None

    @property
    def files(self) -> set[str]:
        return {item.partition("::")[0] for item in self.items}

    @property
    def difficulty(self) -> Difficulty:
        return "navigation" if self.tool_calls >= NAVIGATION_CALLS else "look-up"


def answer_to(index: SourceIndex, target: Target) -> ProvenAnswer:
    answer = _any_answer(index, target)
    if not answer.items:
        raise Unprovable("the answer is empty, outside tests")
    return answer


def _any_answer(index: SourceIndex, target: Target) -> ProvenAnswer:
    kind = target["kind"]
    if kind == "functions":
        return _functions(index, target["file"])
    if kind == "classes":
        return _classes(index, target["directory"])
    subject = find(index, target["symbol"], target.get("file"))
    if kind in HOPS:
        return _callers(index, subject, HOPS[kind])
    if kind == "calling-files":
        # A new parameter would break a call under another name too.
        if passings := passings_of(index, subject):
            raise passings[0].doubt("is not a call, but may lead to one")
        paths = sorted({call.path for call in calls_of(index, subject)})
        return ProvenAnswer(
            paths, _allowed(paths, [subject.path, *_tests_of(index, [subject], whole_files=True)])
        )
    if kind in ("subtypes", "implementers"):
        return _subtypes(index, subject)
    if "file" not in target and "." not in target["symbol"]:
        check_unique(index, subject)
    if kind == "source":
        return ProvenAnswer([subject.item], tool_calls=2, quoted=subject)
    return ProvenAnswer([subject.path], _allowed([subject.path], index.aside_defining(subject.name)))


def _items(definitions: Iterable[Definition]) -> list[str]:
    return sorted({each.item for each in definitions})


def _allowed(items: Iterable[str], arguable: Iterable[str]) -> list[str]:
    return sorted(set(arguable).difference(items))


def _tests_of(index: SourceIndex, subjects: Iterable[Definition], *, whole_files: bool = False) -> list[str]:
    """The code outside the question's scope that names any of them."""
    found = []
    for subject in subjects:
        found += index.aside_with(subject.name)
        for place in index.places(subject):
            if place.is_in_test and whole_files:
                found.append(place.path)
            elif place.is_in_test:
                found += [each.item for each in place.syntax.around(place.span) if each.name]
    return found


def _spread(
    subject: Definition, step: Callable[[Definition], Iterable[Definition]], limit: int | None
) -> tuple[dict[Definition, int], list[Definition]]:
    """The distance of all that steps lead to from the subject, and those from which a step was taken."""
    distances, followed = {subject: 0}, [subject]
    for current in followed:
        for found in step(current):
            if found not in distances:
                distances[found] = distances[current] + 1
                if distances[found] != limit:
                    followed.append(found)
        if len(distances) > MAX_ITEMS + 1:
            raise Unprovable(f"the answer has more than {MAX_ITEMS} items")
    del distances[subject]
    return distances, followed


def _callers(index: SourceIndex, subject: Definition, hops: int | None) -> ProvenAnswer:
    arguable = [subject.item]
    calls: dict[Definition, list[Place]] = {}

    def callers(function: Definition) -> Iterable[Definition]:
        calls[function] = calls_of(index, function)
        for place in passings_of(index, function):
            holders = place.syntax.around(place.span)
            arguable.extend(each.item for each in holders if each.kind == "function" and each.name)
        for call in calls[function]:
            yield (caller := caller_at(call))
            for inner in call.syntax.around(call.span):
                if inner.nested and inner.name:
                    arguable.extend([inner.item, f"{inner.path}::{inner.name}"])
                    arguable.append(f"{inner.path}::{caller.name}.{inner.name}")

    distances, followed = _spread(subject, callers, hops)
    items, depth = _items(distances), max(distances.values(), default=0)
    by_hop: dict[int, list[Place]] = defaultdict(list)
    for function, places in calls.items():
        by_hop[distances.get(function, 0)] += places
    tool_calls = calls_to_trace(by_hop.values())
    allowed = _allowed(items, [*arguable, *_tests_of(index, followed)])
    return ProvenAnswer(
        items, allowed, depth, tool_calls, any(each.path != subject.path for each in distances)
    )


def _subtypes(index: SourceIndex, subject: Definition) -> ProvenAnswer:
    if subject.kind == "function":
        raise Unprovable(f"{subject.symbol} is not a type")
    if subject.path.endswith(".go"):
        methods = go_interfaces.required_methods(index, subject)
        items = _items(go_interfaces.implementers(index, subject))
        tests = set.intersection(*(set(index.aside_with(name)) for name in methods))
        # One search shows the interface, and another its methods.
        return ProvenAnswer(items, _allowed(items, [subject.item, *tests]), tool_calls=2)
    # Rust's types have no subtypes, so only the first step finds any.
    limit = 1 if subject.path.endswith(".rs") else None
    distances, followed = _spread(subject, lambda each: direct_subtypes(index, each), limit)
    items, depth = _items(distances), max(distances.values(), default=0)
    # One search for each level, and one that finds no more.
    tool_calls = limit or depth + 1
    return ProvenAnswer(
        items, _allowed(items, [subject.item, *_tests_of(index, followed)]), depth, tool_calls
    )


def _functions(index: SourceIndex, file: str) -> ProvenAnswer:
    if file not in index.source.files:
        raise Gone(f"{file} does not exist")
    items, tests = _top_level(index, [file], "function")
    return ProvenAnswer(items, tests)


def _classes(index: SourceIndex, directory: str) -> ProvenAnswer:
    beside = index.directories.get(directory.strip("/").removeprefix("./") if directory != "." else "", [])
    paths = [path for path in beside if language_of(path) or suffix_of(path) in CODE_SUFFIXES]
    if not paths:
        raise Gone(f"there is no code in {directory}")
    items, tests = _top_level(index, [path for path in paths if not is_aside(path)], "class")
    return ProvenAnswer(items, [*tests, *filter(is_aside, paths)])


def _top_level(index: SourceIndex, paths: Iterable[str], kind: str) -> tuple[list[str], list[str]]:
    """All of a kind that the files define, and apart from them those that are marked as tests."""
    everything = [each for path in paths for each in index.syntax(path).definitions]
    outermost = [each for each in everything if not each.nested and not each.owner]
    own = [each for each in outermost if not each.marked_as_test]
    for each in own:
        if each.kind in (kind, "type") and not (each.name and each.plain):
            raise Unprovable(f"the definition at {each.path}:{each.lines[0]} is unnamed or conditional")
    tests = (each for each in outermost if each.marked_as_test and each.name)
    return _items(each for each in own if each.kind == kind), _items(tests)

"""What one file defines, calls and imports, as its language's query finds it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from tree_sitter import Node, QueryCursor

from ..spec.grammars import node_text
from .languages import Language, compiled

Span = tuple[int, int]
Captures = dict[str, Node]
# A node that is captured as several kinds is the first of them.
_KINDS = ("function", "class", "type")
_FLAGS = ("open", "private", "interface")


@dataclass(frozen=True)
class Definition:
    """`name` is empty if it is anonymous. Spans count bytes, and `lines` start at 1."""

    path: str
    kind: str
    name: str
    owner: str
    self_name: str | None
    span: Span
    body: Span
    lines: Span
    # Inside a function, or inside anything anonymous.
    nested: bool
    # At the top level or directly in a class that is, and under no condition.
    plain: bool
    open: bool
    private: bool
    # As `exports.fetch = ...`, which leaves the bare name to mean something else in its own file.
    only_exported: bool
    marked_as_test: bool
    is_interface: bool

    @property
    def symbol(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    @property
    def item(self) -> str:
        """As an answer block writes it."""
        return f"{self.path}::{self.symbol}"


@dataclass(frozen=True)
class Base:
    """A name in a list of bases. `implementer` is empty if that is the definition around it."""

    receiver: str
    implementer: str


@dataclass
class Syntax:
    """Names are keyed by their span. `definitions` are in the order of the file."""

    language: Language
    code: bytes
    definitions: list[Definition] = field(default_factory=list)
    defined: dict[Span, Definition] = field(default_factory=dict)
    receivers: dict[Span, str] = field(default_factory=dict)
    mentions: set[Span] = field(default_factory=set)
    uses: set[Span] = field(default_factory=set)
    passed: set[Span] = field(default_factory=set)
    comments: list[Span] = field(default_factory=list)
    tests: list[Span] = field(default_factory=list)
    # For each imported name, the modules that it is taken from, and those that it may stand for.
    members: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    aliases: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # For each name that is passed on unbound, the modules that it is taken from.
    exports: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    bases: dict[Span, Base] = field(default_factory=dict)
    # For each parameter whose type is one name, where that name stands.
    annotations: dict[Span, Span] = field(default_factory=dict)
    heritage: list[Span] = field(default_factory=list)
    renames: list[Span] = field(default_factory=list)

    def around(self, span: Span) -> list[Definition]:
        """The definitions that hold the span, from the outermost."""
        return [each for each in self.definitions if each.span[0] <= span[0] < each.span[1]]

    def text(self, span: Span) -> str:
        return self.code[span[0] : span[1]].decode(errors="replace")


def is_within(span: Span, others: Iterable[Span]) -> bool:
    return any(start <= span[0] < end for start, end in others)


def parse(path: str, code: bytes, language: Language) -> Syntax | None:
    """`None` if the grammar finds an error, since any part of the tree may then be wrong."""
    parser, query = compiled(language)
    root = parser.parse(code).root_node
    if root.has_error:
        return None
    syntax = Syntax(language, code)
    found: dict[Node, Captures] = defaultdict(dict)
    for _, match in QueryCursor(query).matches(root):
        captures = {name: nodes[0] for name, nodes in match.items()}
        if role := next((name for name in (*_KINDS, *_FLAGS) if name in captures), None):
            found[captures[role]] |= captures
        _note_names(syntax, captures)
    made: dict[Node, Definition] = {}
    for node in sorted(found, key=lambda node: (node.start_byte, -node.end_byte)):
        if not found[node].keys().isdisjoint(_KINDS):
            made[node] = _definition(path, node, found[node], made, syntax)
            if name := found[node].get("name"):
                syntax.defined[name.byte_range] = made[node]
    syntax.definitions = list(made.values())
    return syntax


def _note_names(syntax: Syntax, captures: Captures) -> None:
    if call := captures.get("call"):
        syntax.receivers[call.byte_range] = node_text(captures.get("receiver"))
    if base := captures.get("base"):
        syntax.bases[base.byte_range] = Base(
            node_text(captures.get("receiver")), node_text(captures.get("implementer"))
        )
    if parameter := captures.get("parameter"):
        syntax.annotations[parameter.byte_range] = captures["annotation"].byte_range
    for role, spans in (
        ("comment", syntax.comments),
        ("test", syntax.tests),
        ("heritage", syntax.heritage),
        ("rename", syntax.renames),
    ):
        if role in captures:
            spans.append(captures[role].byte_range)
    if use := captures.get("use"):
        syntax.uses.add(use.byte_range)
    if passed := captures.get("passed"):
        syntax.passed.add(passed.byte_range)
    syntax.mentions.update(captures[role].byte_range for role in ("mention", "import") if role in captures)
    if not (module := node_text(captures.get("module")).strip('"`')):
        return
    if name := node_text(captures.get("export")):
        syntax.exports[name].add(module)
    elif name := node_text(captures.get("import")):
        syntax.members[name].add(module)
        if separator := syntax.language.separator:
            syntax.aliases[name].add(module.removesuffix(separator) + separator + name)
    else:
        syntax.aliases[node_text(captures.get("alias")) or module.rpartition("/")[2]].add(module)


def _definition(
    path: str, node: Node, captures: Captures, made: dict[Node, Definition], syntax: Syntax
) -> Definition:
    language = syntax.language
    above, wrapped = node.parent, True
    while above and above.parent and above not in made:
        wrapped &= above.type in language.wrappers
        above = above.parent
    outer = made.get(above) if above else None
    nested = bool(outer and (outer.nested or outer.kind == "function" or not outer.name))
    # Without its pointer and its type parameters, as in *Set[T].
    owner = re.split(r"[<\[]", node_text(captures.get("owner")).lstrip("*"))[0] or (
        outer.name if outer else ""
    )
    name = captures.get("name")
    return Definition(
        path=path,
        kind=next(kind for kind in _KINDS if kind in captures),
        name=node_text(name),
        owner="" if owner in language.exports else owner.removesuffix(".prototype"),
        self_name=node_text(captures.get("self")) or None,
        span=node.byte_range,
        body=captures["body"].byte_range if "body" in captures else (0, 0),
        lines=(min(node.start_point[0], (name or node).start_point[0]) + 1, node.end_point[0] + 1),
        nested=nested,
        plain=wrapped and not nested and (not outer or (outer.plain and not outer.owner)),
        open="open" in captures,
        private="private" in captures,
        only_exported=owner in language.exports,
        marked_as_test=is_within(node.byte_range, syntax.tests),
        is_interface="interface" in captures,
    )

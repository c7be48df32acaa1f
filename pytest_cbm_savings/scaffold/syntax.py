"""What one file defines, calls and imports, as its language's query finds it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from tree_sitter import Node, QueryCursor

from .languages import Language, compiled

Span = tuple[int, int]
Captures = dict[str, Node]
# A node that is captured as several kinds is the first of them.
_KINDS = ("function", "class", "type")
_FLAGS = ("open", "private")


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
    comments: list[Span] = field(default_factory=list)
    tests: list[Span] = field(default_factory=list)
    # For each imported name, the modules that it is taken from, and those that it may stand for.
    members: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    aliases: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def in_comment(self, span: Span) -> bool:
        return any(start < span[1] and span[0] < end for start, end in self.comments)

    def caller_at(self, span: Span) -> Definition | None:
        """The innermost definition around the span, if that is a named function that runs it."""
        inner = next((d for d in reversed(self.definitions) if d.span[0] <= span[0] < d.span[1]), None)
        if inner and inner.name and not inner.nested and inner.body[0] <= span[0] < inner.body[1]:
            return inner
        return None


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


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _note_names(syntax: Syntax, captures: Captures) -> None:
    if call := captures.get("call"):
        syntax.receivers[call.byte_range] = _text(captures.get("receiver"))
    if comment := captures.get("comment"):
        syntax.comments.append(comment.byte_range)
    if test := captures.get("test"):
        syntax.tests.append(test.byte_range)
    if use := captures.get("use"):
        syntax.uses.add(use.byte_range)
    syntax.mentions.update(captures[role].byte_range for role in ("mention", "import") if role in captures)
    if not (module := _text(captures.get("module")).strip('"`')):
        return
    if name := _text(captures.get("import")):
        syntax.members[name].add(module)
        if separator := syntax.language.separator:
            syntax.aliases[name].add(module + separator * (not module.endswith(separator)) + name)
    else:
        syntax.aliases[_text(captures.get("alias")) or module.rpartition("/")[2]].add(module)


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
    owner = re.split(r"[<\[]", _text(captures.get("owner")).lstrip("*"))[0] or (outer.name if outer else "")
    name = captures.get("name")
    return Definition(
        path=path,
        kind=next(kind for kind in _KINDS if kind in captures),
        name=_text(name),
        owner="" if owner in language.exports else owner,
        self_name=_text(captures.get("self")) or None,
        span=node.byte_range,
        body=captures["body"].byte_range if "body" in captures else (0, 0),
        lines=(min(node.start_point[0], (name or node).start_point[0]) + 1, node.end_point[0] + 1),
        nested=nested,
        plain=wrapped and not nested and (not outer or (outer.plain and not outer.owner)),
        open="open" in captures,
        private="private" in captures,
        only_exported=owner in language.exports,
        marked_as_test=any(start <= node.start_byte < end for start, end in syntax.tests),
    )

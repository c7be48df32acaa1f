"""The Go types that declare every method of an interface. They never name it, so signatures decide."""

import posixpath
import re
from collections import defaultdict
from typing import NamedTuple

from tree_sitter import Node

from ..spec.grammars import node_text
from .index import SourceIndex, Unprovable
from .languages import compiled
from .syntax import Definition

# A name without its package may mean another type in each directory, unless Go itself defines it.
_UNQUALIFIED = re.compile(r"(?<![\w.])[^\W\d]\w*(?![\w.])")
_PREDECLARED = re.compile(
    r"any|bool|byte|chan|complex\d+|error|float\d+|func|map|rune|string|struct|u?int(\d*|ptr)"
)


class Signature(NamedTuple):
    parameters: tuple[str, ...]
    results: tuple[str, ...]


def required_methods(index: SourceIndex, interface: Definition) -> dict[str, Signature]:
    node = _node(index, interface)
    body = node.child_by_field_name("type")
    elements = [each for each in (body.named_children if body else ()) if each.type != "comment"]
    is_plain = all(each.type == "method_elem" for each in elements)
    if not elements or not is_plain or node.child_by_field_name("type_parameters"):
        raise Unprovable(f"{interface.name} is empty or generic, or embeds another interface")
    return {node_text(each.child_by_field_name("name")): _signature(each) for each in elements}


def implementers(index: SourceIndex, interface: Definition) -> list[Definition]:
    required = required_methods(index, interface)
    _only_type(index, posixpath.dirname(interface.path), interface.name)
    by_type: dict[tuple[str, str], list[Definition]] = defaultdict(list)
    for name in required:
        for method in index.definitions(name):
            if method.owner and method.path.endswith(".go"):
                by_type[posixpath.dirname(method.path), method.owner].append(method)
    found = []
    for (directory, owner), methods in by_type.items():
        if {method.name for method in methods} != required.keys():
            continue
        if all(_matches(index, method, required[method.name], interface) for method in methods):
            found.append(_only_type(index, directory, owner))
            # An answer could fairly give the file of the type or that of its methods.
            if any(method.path != found[-1].path for method in methods):
                raise Unprovable(f"the methods of {found[-1].item} are in another file")
    return found


def _only_type(index: SourceIndex, directory: str, name: str) -> Definition:
    """A package may define a name once for each build tag, and then the answer depends on the build."""
    paths = (path for path in index.files_with(name) if posixpath.dirname(path) == directory)
    types = [each for path in paths for each in index.definitions_in(path) if each.symbol == name]
    if len(types) != 1:
        raise Unprovable(f"{name} is not defined exactly once in {directory or 'the root'}")
    return types[0]


def _matches(index: SourceIndex, method: Definition, wanted: Signature, interface: Definition) -> bool:
    own = _signature(_node(index, method))
    if len(own.parameters) != len(wanted.parameters) or len(own.results) != len(wanted.results):
        return False
    is_beside = posixpath.dirname(method.path) == posixpath.dirname(interface.path)
    names = _UNQUALIFIED.findall(" ".join([*own.parameters, *own.results]))
    if own != wanted or not (is_beside or all(map(_PREDECLARED.fullmatch, names))):
        raise Unprovable(f"the types in {method.item} may or may not be those of {interface.name}")
    return True


def _node(index: SourceIndex, definition: Definition) -> Node:
    syntax = index.syntax(definition.path)
    parser, _ = compiled(syntax.language)
    node = parser.parse(syntax.code).root_node.named_descendant_for_byte_range(*definition.span)
    assert node
    return node


def _signature(method: Node) -> Signature:
    parameters, results = method.child_by_field_name("parameters"), method.child_by_field_name("result")
    return Signature(_types(parameters), _types(results))


def _types(node: Node | None) -> tuple[str, ...]:
    if not node:
        return ()
    if node.type != "parameter_list":
        return (_spelling(node),)
    types = []
    for parameter in node.named_children:
        if parameter.type != "comment":
            dots = "... " if parameter.type == "variadic_parameter_declaration" else ""
            for _ in parameter.children_by_field_name("name") or [parameter]:
                types.append(dots + _spelling(parameter.child_by_field_name("type")))
    return tuple(types)


def _spelling(node: Node | None) -> str:
    return " ".join(node_text(node).replace("interface{}", "any").split())

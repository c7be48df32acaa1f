"""What one file defines, under which owner and on which lines. Items are checked and matched against it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tree_sitter import Node, Parser

from ..source import suffix_of
from .grammars import grammar, node_text

# From the outermost owner to the symbol, as ("Session", "request").
Names = tuple[str, ...]
MAX_NAMES = 40

_GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), ("python", "language")),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "language")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript", "language_typescript")),
    ".tsx": ("typescript", "language_tsx"),
    ".go": ("go", "language"),
    ".rs": ("rust", "language"),
    ".java": ("java", "language"),
    **dict.fromkeys((".c", ".h"), ("c", "language")),
}
# The grammars' node types. Where two grammars share one, it means the same in both.
_FUNCTIONS = {
    *("function_definition", "function_declaration", "generator_function_declaration", "function_item"),
    *("method_definition", "method_declaration", "constructor_declaration", "function_expression"),
    *("arrow_function", "generator_function", "func_literal", "lambda", "lambda_expression"),
    *("closure_expression", "macro_definition", "preproc_function_def"),
}
_TYPES = {
    *("class", "class_definition", "class_declaration", "abstract_class_declaration", "record_declaration"),
    *("interface_declaration", "enum_declaration", "annotation_type_declaration", "type_alias_declaration"),
    *("type_spec", "type_alias", "struct_item", "enum_item", "union_item", "trait_item", "type_item"),
    "type_definition",
}
_TYPES_WITH_A_BODY = {"struct_specifier", "union_specifier", "enum_specifier"}
_VALUES = {
    *("assignment", "assignment_expression", "variable_declarator", "field_definition", "pair"),
    *("public_field_definition", "property_signature", "method_signature", "abstract_method_signature"),
    *("function_signature", "function_signature_item", "const_spec", "var_spec", "method_elem"),
    *("field_declaration", "const_item", "static_item", "enum_variant", "enum_constant", "enumerator"),
    *("declaration", "preproc_def"),
}
_MODULES = {"mod_item", "internal_module"}
_NAME_FIELDS = ("name", "declarator", "left", "key", "property")
_NAME = re.compile(r"[\w$#]+(?:(?:\.|::)[\w$#]+)*")
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")
_NO_OWNER = ("prototype", "exports", "this")


def names_in(symbol: str) -> Names:
    """The parts of `Cart.total` in any spelling: `(*Cart[T]).total`, `Cart::total`, `Cart#total`."""
    # Twice, for arguments that have their own.
    bare = _TYPE_ARGUMENTS.sub("", _TYPE_ARGUMENTS.sub("", symbol)).removeprefix("module.exports.")
    *owners, name = re.findall(r"[\w$]+", bare)[:MAX_NAMES] or [""]
    return (*(owner for owner in owners if owner not in _NO_OWNER), name) if name else ()


@dataclass(frozen=True)
class Definition:
    """Lines start at 1. A value is a variable, a field or a signature without a body."""

    names: Names
    first_line: int
    last_line: int
    is_value: bool


class Outline:
    def __init__(self, path: str, text: str) -> None:
        self.by_name: dict[str, list[Definition]] = defaultdict(list)
        # The modules that are declared inside the file. They own nothing.
        self._modules: set[str] = set()
        # Whether a name that is not found is surely not defined.
        self.is_complete = False
        self.by_owner_and_name: dict[Names, list[Definition]] = defaultdict(list)
        self._found: dict[Names, list[Definition]] = {}
        if source := _GRAMMARS.get(suffix_of(path)):
            root = Parser(grammar(*source)).parse(text.encode(errors="replace")).root_node
            self.is_complete = not root.has_error
            self._walk(root)

    def find(self, names: Names) -> list[Definition]:
        """The definitions with just these names, or else those that also have owners that are left out."""
        if names not in self._found:
            namesakes = self.by_owner_and_name.get(names[-2:]) if names[1:] else self.by_name.get(names[0])
            fitting = [each for each in namesakes or () if _is_within(names, each.names)]
            in_module = not fitting and len(names) > 1 and names[0] in self._modules
            self._found[names] = self.find(names[1:]) if in_module else _closest(fitting, names)
        return self._found[names]

    def full_names(self, names: Names) -> Names:
        """With every owner, if only one symbol of the file can be meant."""
        found = self.find(names)
        return found[0].names if found and all(each.names == found[0].names for each in found) else names

    def _walk(self, root: Node) -> None:
        waiting: list[tuple[Node, Names, bool]] = [(root, (), False)]
        while waiting:
            node, owners, in_function = waiting.pop()
            if node.type in _MODULES:
                self._modules.update(_declared_names(node))
            elif node.type == "impl_item":
                owners = _type_name(node.child_by_field_name("type"))
            elif names := _defined_names(node, owners, in_function):
                owners = (*owners, *names)[:MAX_NAMES]
                is_value = node.type in _VALUES and not _holds_code(node)
                definition = Definition(owners, node.start_point[0] + 1, _last_line(node), is_value)
                self.by_name[owners[-1]].append(definition)
                for owner in set(owners[:-1]):
                    self.by_owner_and_name[owner, owners[-1]].append(definition)
            in_function = in_function or node.type in _FUNCTIONS
            waiting += [(child, owners, in_function) for child in reversed(node.named_children)]


def _closest(definitions: list[Definition], names: Names) -> list[Definition]:
    found = [each for each in definitions if each.names == names] or definitions
    return [each for each in found if not each.is_value] or found


def _is_within(some: Iterable[str], names: Names) -> bool:
    rest = iter(names)
    return all(name in rest for name in some)


def _holds_code(node: Node) -> bool:
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    return value is not None and (value.type in _FUNCTIONS or value.type == "class")


def _defines(node: Node, in_function: bool) -> bool:
    if node.type in _VALUES:
        return _holds_code(node) or not (in_function or node.type == "pair")
    if node.type in _TYPES_WITH_A_BODY:
        return node.child_by_field_name("body") is not None
    return node.type in _FUNCTIONS or node.type in _TYPES


def _defined_names(node: Node, owners: Names, in_function: bool) -> Names:
    names = _declared_names(node) if _defines(node, in_function) else ()
    # `send = function send() {}` is one definition.
    return () if node.type in ("function_expression", "class") and owners[-1:] == names else names


def _type_name(node: Node | None) -> Names:
    return names_in(node_text(node))[-1:]


def _name_node(node: Node) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)


def _declared_names(node: Node) -> Names:
    name = _name_node(node)
    # C wraps a name in its pointers and parameters. Java's field is defined by its own declarator.
    while name and name.type.endswith("_declarator") and name.type != "variable_declarator":
        name = name.child_by_field_name("declarator") or next(iter(name.named_children), None)
    if not name or name.type == "variable_declarator" or not _NAME.fullmatch(node_text(name)):
        return ()
    if node_text(name) == "module.exports":
        return ()
    if (receiver := node.child_by_field_name("receiver")) and receiver.named_children:
        return (*_type_name(receiver.named_children[0].child_by_field_name("type")), node_text(name))
    return names_in(node_text(name))


def _last_line(node: Node) -> int:
    """Python's grammar counts the comments after a block as part of it."""
    while code := [child for child in node.children if child.type != "comment"]:
        node = code[-1]
    row, column = node.end_point
    return row + 1 if column else row

"""tree-sitter's grammars. Those of Python, JavaScript and Go are in the core, and the rest in an extra."""

from functools import cache
from importlib import import_module

from tree_sitter import Language, Node

from ..extras import EXTRAS, require_extra


@cache
def grammar(name: str, function: str) -> Language:
    if (module := f"tree_sitter_{name}") in EXTRAS["languages"]:
        require_extra("languages", f"Reading this repository's {name} files")
    return Language(getattr(import_module(module), function)())


def node_text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""

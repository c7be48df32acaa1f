"""The supported languages. Each has a query in `queries/`, and all of them use the same captures:

@function, @class, @type  A definition, with its @name unless it is anonymous. A function has a @body, and a
                          method may have an @owner and a name for its @self.
@open, @private           A definition that may be called under another name, or only from its own file.
@test                     Code that the language itself marks as being for tests.
@call                     The name that is called, after its @receiver if there is one.
@import, @alias           The name that a file gives to a member of a @module, or to all of it.
@export                   A name that a file passes on from a @module, without binding it.
@base                     The name of a type that is extended or implemented, after its @receiver if there is
                          one. The definition around it does so, unless an @implementer is named.
@heritage, @rename        Text in which a name may become a base in some other way, or get a second name.
@parameter                A parameter, with the one name that is its @annotation.
@interface                A definition that other types implement.
@comment, @mention        Text, or one name, that neither defines nor calls, and gives no second name.
@use                      A name that is read. It defines nothing, but may lead to a call.
@passed                   A name whose value is an argument, or an element of a list. That is no call by name.

A function's name in any other place is in doubt, so a form that a query lacks costs questions and not truth.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Literal

import tree_sitter

from ..source import Source, suffix_of
from ..spec.grammars import grammar
from . import modules


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: tuple[str, ...]
    # The grammar's module, after `tree_sitter_`, and its function.
    grammar: tuple[str, str]
    queries: tuple[str, ...]
    # The nodes that may stand between an unconditional definition and its file or class.
    wrappers: tuple[str, ...]
    is_module: Callable[[Source, str, str, str], bool] = modules.none
    # What joins a module to its submodule, where an imported name may be one.
    separator: str | None = None
    # Where a top-level name is known without an import.
    reach: Literal["file", "directory", "declared"] = "file"
    # The receivers by which a method calls another of its own class.
    selves: tuple[str, ...] = ()
    # The owners whose members are the module's own functions.
    exports: tuple[str, ...] = ()
    class_noun: Literal["class", "struct"] = "class"
    interface_noun: Literal["interface", "trait"] = "interface"


_JAVASCRIPT = Language(
    "JavaScript",
    (".js", ".jsx", ".mjs", ".cjs"),
    ("javascript", "language"),
    ("ecmascript", "javascript"),
    (
        *("export_statement", "lexical_declaration", "variable_declaration", "variable_declarator"),
        *("expression_statement", "assignment_expression", "class_body", "public_field_definition"),
    ),
    modules.ecmascript,
    selves=("this",),
    exports=("exports", "module.exports"),
)
_TYPESCRIPT = replace(
    _JAVASCRIPT,
    name="TypeScript",
    suffixes=(".ts", ".mts", ".cts"),
    grammar=("typescript", "language_typescript"),
    queries=("ecmascript", "typescript"),
)
LANGUAGES = (
    Language(
        "Python",
        (".py",),
        ("python", "language"),
        ("python",),
        ("decorated_definition", "block"),
        modules.python,
        separator=".",
        selves=("self", "cls"),
    ),
    _JAVASCRIPT,
    _TYPESCRIPT,
    replace(_TYPESCRIPT, suffixes=(".tsx",), grammar=("typescript", "language_tsx")),
    Language(
        "Go",
        (".go",),
        ("go", "language"),
        ("go",),
        ("type_declaration",),
        modules.go,
        reach="directory",
        class_noun="struct",
    ),
    Language(
        "Rust",
        (".rs",),
        ("rust", "language"),
        ("rust",),
        ("impl_item", "declaration_list"),
        modules.rust,
        separator="::",
        selves=("self", "Self"),
        interface_noun="trait",
        class_noun="struct",
    ),
    Language(
        "Java",
        (".java",),
        ("java", "language"),
        ("java",),
        ("class_body", "interface_body", "enum_body", "enum_body_declarations"),
        modules.java,
        separator=".",
        reach="directory",
        selves=("", "this"),
    ),
    Language("C", (".c", ".h"), ("c", "language"), ("c",), (), reach="declared", class_noun="struct"),
)
NAMES = tuple(dict.fromkeys(language.name for language in LANGUAGES))
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(suffix_of(path))


def are_kin(one: Language, other: Language) -> bool:
    """Whether files of the two can import each other."""
    return one.queries[0] == other.queries[0]


@cache
def compiled(language: Language) -> tuple[tree_sitter.Parser, tree_sitter.Query]:
    loaded = grammar(*language.grammar)
    folder = resources.files(__package__) / "queries"
    text = "".join((folder / f"{name}.scm").read_text(encoding="utf-8") for name in language.queries)
    return tree_sitter.Parser(loaded), tree_sitter.Query(loaded, text)

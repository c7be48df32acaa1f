"""Which files hold answers. The set depends on the commit and the settings, never on what was selected."""

import ast
import warnings
from collections.abc import Sequence

from ..errors import InputError, some
from ..globs import matching
from ..records import RUN_FORMAT
from .answer_paths import is_answer_path
from .private import SUBMODULE, PrivateRepository

_PACKAGE = "pytest_cbm_savings"


def withheld_files(
    repository: PrivateRepository, patterns: Sequence[str], optional: Sequence[str] = ()
) -> tuple[str, ...]:
    """Each of `patterns` must match a file, and the `optional` ones need not."""
    tree = repository.tree
    runs = tuple(
        path.removesuffix("manifest.json")
        for path in tree
        if path.endswith("/manifest.json") and f'"{RUN_FORMAT}"'.encode() in repository.read(path)[:200]
    )
    withheld = {path for path in tree if is_answer_path(path) or path.startswith(runs)}
    for path in repository.files_containing(["cbm_question", "pytest_cbm_"], ["*.py"]):
        if _holds_answers(repository.read(path)):
            withheld.add(path)
    for pattern in optional:
        withheld |= matching(list(tree), pattern)
    for pattern in patterns:
        if not (matched := matching(list(tree), pattern)):
            # A typing error would leave the answers in view.
            raise InputError(
                f"withhold: {pattern} matches no file at {repository.sha[:7]}. Mend or remove it."
            )
        withheld |= matched
    if submodules := [p for p, entry in tree.items() if entry.mode == SUBMODULE and p not in withheld]:
        raise incomplete_checkout("submodules, which would be empty", submodules)
    return tuple(sorted(withheld))


def incomplete_checkout(what: str, paths: Sequence[str]) -> InputError:
    return InputError(
        f"The commit has {what} in the worktrees: {some(paths)}. "
        f"To measure without them, list them in the `withhold` setting, or pass --cbm-withhold={paths[0]}."
    )


def _holds_answers(code: bytes) -> bool:
    """Whether a Python file declares questions or implements one of our hooks, and not just names them."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError):
        return True
    for node in ast.walk(module):
        match node:
            case ast.Attribute(attr="cbm_question") | ast.arg(arg="cbm_question"):
                return True
            case ast.Attribute(attr="Question", value=ast.Name(id=name)) if name == _PACKAGE:
                return True
            case ast.ImportFrom(module=name, names=names) if name == _PACKAGE:
                if any(alias.name in ("Question", "*") for alias in names):
                    return True
            case ast.Call(func=ast.Attribute(attr="parametrize"), args=[names, *_]):
                if "cbm_question" in ast.unparse(names):
                    return True
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                if name.startswith("pytest_cbm_"):
                    return True
    return False

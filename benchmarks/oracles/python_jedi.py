"""Callers and subclasses as jedi resolves them, with `ast` to say what is a call and what holds it."""

import ast
import re
import sys
from functools import cache
from pathlib import Path

import jedi
import jedi.inference.gradual.typeshed
import parso.cache

# In a large project jedi's parser evicts modules that jedi still needs, and jedi raises KeyError.
parso.cache._CACHED_SIZE_TRIGGER = sys.maxsize
# jedi ships stubs of Django, and would follow a name into those and not into the source.
jedi.inference.gradual.typeshed.DJANGO_INIT_PATH = Path("no-stubs")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Jedi:
    name = f"jedi {jedi.__version__}"

    def __init__(self, root, files):
        self.root = root
        self.texts = {path: (root / path).read_text(errors="replace") for path in files}
        self.words = {path: set(re.findall(r"\w+", text)) for path, text in self.texts.items()}
        project = jedi.Project(root, sys_path=[str(root), str(root / "src")])
        self.script = cache(lambda path: jedi.Script(self.texts[path], path=root / path, project=project))
        self.nodes = cache(lambda path: list(walk(ast.parse(self.texts[path]), ())))
        self.callers = cache(self._callers)

    def near(self, symbol):
        """Every node of the files that hold the name, with the item that it is in."""
        name = re.split(r"[.:]", symbol)[-1]
        for path in (path for path, words in self.words.items() if name in words):
            for node, scope in self.nodes(path):
                yield path, node, f"{path}::{'.'.join(scope)}"

    def definitions(self, symbol):
        return {item for _, _, item in self.near(symbol) if item.endswith(f"::{symbol}")}

    def means(self, path, expression, item):
        name = getattr(expression, "attr", None) or getattr(expression, "id", None)
        if name != re.split(r"[.:]", item)[-1]:
            return False
        goals = self.script(path).goto(
            expression.end_lineno, expression.end_col_offset - 1, follow_imports=True
        )
        return any(self.item_of(goal) == item for goal in goals)

    def item_of(self, goal):
        if not goal.module_path or not goal.module_path.is_relative_to(self.root):
            return None
        owner = f"{goal.parent().name}." if goal.parent() and goal.parent().type == "class" else ""
        return f"{goal.module_path.relative_to(self.root).as_posix()}::{owner}{goal.name}"

    def _callers(self, item):
        calls = (found for found in self.near(item) if isinstance(found[1], ast.Call))
        return {holder for path, call, holder in calls if self.means(path, call.func, item)}

    def subtypes(self, item):
        return {
            holder
            for path, node, holder in self.near(item)
            if isinstance(node, ast.ClassDef)
            for base in node.bases
            if self.means(path, base.value if isinstance(base, ast.Subscript) else base, item)
        }


def walk(node, scope, in_function=False):
    """Each node, with the names of the classes and the outermost function around it."""
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)) and not in_function:
        scope, in_function = (*scope, node.name), isinstance(node, FUNCTIONS)
    yield node, scope
    for child in ast.iter_child_nodes(node):
        yield from walk(child, scope, in_function)

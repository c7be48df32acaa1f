"""Reads CBM's qualified names, and dotted module paths.

CBM joins its project's name, the file's path without its suffix, and the symbol's names with dots. It
leaves out `__init__` and `index`, and in Go both the file and the receiver: `gin.render.WriteString`.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache, cached_property

from ..source import Source, suffix_of
from ..spec.items import Item, Outlines
from ..spec.outline import MAX_NAMES, Names, names_in
from .paths import Paths

_ENTRY_FILES = ("__init__", "index", "mod")
_MOST_NAMESAKES = 20
_PACKAGE_SUFFIXES = (".go", ".java")


def _dotted(path: str) -> str:
    return ".".join(part.lstrip(".") for part in path.split("/"))


class QualifiedNames:
    def __init__(self, source: Source, project: str, paths: Paths, outlines: Outlines) -> None:
        self._source = source
        self._paths = paths
        self._outlines = outlines
        # Unless it is given a name, CBM calls a project by its whole path, with hyphens.
        name = re.escape(re.sub(r"[^\w.-]", "-", project))
        self._prefix = re.compile(rf"(?:[\w.-]{{0,300}}?-)??{name}\.")
        self._project = names_in(project)
        self._package = cache(self._index_package)
        self._defined = cache(self._find_defined)

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        modules = defaultdict(list)
        code = set(self._source.code_files)
        for path in sorted(self._source.files, key=lambda path: (path not in code, path)):
            stem = posixpath.splitext(path)[0]
            modules[_dotted(stem)].append(path)
            modules[f"{_dotted(path)}.__file__"].append(path)
            if posixpath.basename(stem) in _ENTRY_FILES:
                modules[_dotted(posixpath.dirname(stem))].append(path)
        return dict(modules)

    @cached_property
    def _directories(self) -> dict[str, str]:
        return {_dotted(directory): directory for directory in self._paths.directories}

    def _index_package(self, directory: str) -> dict[Names, list[str]]:
        """The files that define each name, in the languages where a directory is one namespace."""
        files = defaultdict(list)
        for path in self._paths.directories[directory]:
            if path.endswith(_PACKAGE_SUFFIXES):
                outline = self._outlines.of(path)
                for names in (*((name,) for name in outline.by_name), *outline.by_owner_and_name):
                    files[names].append(path)
        return dict(files)

    def without_project(self, token: str) -> str | None:
        prefix = self._prefix.match(token)
        return token[prefix.end() :] if prefix else None

    def project_length(self, names: Names) -> int:
        """How many of the first names are the project's, where a symbol is given by its qualified name."""
        length = len(self._project)
        ends = (end for end in range(length, len(names)) if names[end - length : end] == self._project)
        return next(ends, 0)

    def resolve(self, token: str, beside: Collection[str] = ()) -> Item | None:
        """What a dotted name means. Of several symbols, it is the one in the file `beside` it."""
        if "." not in token or "/" in token:
            return None
        return self.in_project(token, tuple(beside)) or self._as_imported(token)

    def in_project(self, token: str, beside: tuple[str, ...] = ()) -> Item | None:
        """What a name in CBM's own form means."""
        if (rest := self.without_project(token)) is None:
            return None
        splits = _splits(rest)
        for module, names in splits:
            if names and (found := self._defined(module, names, beside)):
                return found
        for module, names in splits:
            if module and (files := self._modules.get(module)):
                return Item(next((path for path in files if path in beside), files[0]), names)
        return None

    def _as_imported(self, token: str) -> Item | None:
        """A symbol or a module as a program imports it, such as `flask.json.tag.JSONTag`."""
        for module, names in _splits(token):
            stem = module.replace(".", "/")
            for tail in (f"{stem}.py", f"{stem}/__init__.py", f"{stem}.java") if "/" in stem else ():
                if len(files := self._paths.ending_in(tail)) == 1:
                    # A Java file is named for its class.
                    return Item(
                        files[0], (module.rpartition(".")[2], *names) if tail.endswith(".java") else names
                    )
        module_files = (
            (self._modules.get(module), names) for module, names in _splits(token) if "." in module
        )
        return next((Item(files[0], names) for files, names in module_files if files), None)

    def _find_defined(self, module: str, names: Names, beside: tuple[str, ...]) -> Item | None:
        files = list(self._modules.get(module, ()))
        if (directory := self._directories.get(module)) is not None:
            in_package = [
                path
                for path in beside
                if posixpath.dirname(path) == directory and path.endswith(_PACKAGE_SUFFIXES)
            ]
            in_package = [path for path in in_package if self._outlines.of(path).find(names)]
            # So many are as ambiguous as more.
            files += in_package or self._package(directory).get(names[-2:], [])[:_MOST_NAMESAKES]
        files = [path for path in files if path in beside and self._outlines.of(path).find(names)] or files
        definitions = [(path, each) for path in files for each in self._outlines.of(path).find(names)]
        definitions = [(path, each) for path, each in definitions if not each.is_value] or definitions
        found = {Item(path, each.names) for path, each in definitions}
        # Go's methods and functions share one form, so the lack of an owner prefers neither.
        exact = {item for item in found if item.names == names and suffix_of(item.path) != ".go"}
        meant = sorted(exact or found)
        if len(meant) == 1 or exact:
            return meant[0]
        return Item(meant[0].path, names) if len({item.path for item in meant}) == 1 else None


def _splits(dotted: str) -> list[tuple[str, Names]]:
    """Each way to divide it into a module and a symbol's names, with the longest module first."""
    parts = dotted.split(".")[:MAX_NAMES]
    return [(".".join(parts[:at]), names_in(".".join(parts[at:]))) for at in range(len(parts), -1, -1)]

"""Whether the module that one file imports is a certain other file. What cannot be shown counts as no."""

import posixpath
import re
import sys
from pathlib import PurePosixPath

from ..source import Source


def _module_path(path: str, *stems_of_directories: str) -> PurePosixPath:
    file = PurePosixPath(path)
    return file.parent if file.stem in stems_of_directories else file.with_suffix("")


def _joined(importer: str, relative: str) -> PurePosixPath:
    return PurePosixPath(posixpath.normpath(posixpath.join(posixpath.dirname(importer), relative)))


def python(source: Source, importer: str, module: str, path: str) -> bool:
    target, parts = _module_path(path, "__init__"), tuple(module.lstrip(".").split("."))
    if dots := len(module) - len(module.lstrip(".")):
        return _joined(importer, "../" * (dots - 1) + "/".join(parts)) == target
    if target.parts[-len(parts) :] != parts or parts[0] in sys.stdlib_module_names:
        return False
    root = PurePosixPath(*target.parts[: -len(parts)])
    is_searched = str(root) == "." or root.name == "src" or PurePosixPath(importer).is_relative_to(root)
    return is_searched and str(root / "__init__.py") not in source.files


def ecmascript(source: Source, importer: str, module: str, path: str) -> bool:
    if not module.startswith("."):
        return False
    named, file = _joined(importer, module), PurePosixPath(path)
    # TypeScript imports a.ts as a.js.
    return named in (file, file.with_suffix(""), file.with_suffix(".js"), _module_path(path, "index"))


def go(source: Source, importer: str, module: str, path: str) -> bool:
    package = PurePosixPath(path)
    for root in package.parents:
        if (manifest := str(root / "go.mod")) in source.files:
            name = re.search(r"^module\s+(\S+)", source.text(manifest), re.MULTILINE)
            return name is not None and module == str(name[1] / package.parent.relative_to(root))
    return False


def rust(source: Source, importer: str, module: str, path: str) -> bool:
    roots = ("mod", "lib", "main")
    place = _module_path(importer, *roots)
    for part in module.split("::"):
        if part == "crate":
            place = next((p for p in PurePosixPath(importer).parents if p.name == "src"), PurePosixPath("/"))
        elif part != "self":
            place = place.parent if part == "super" else place / part
    return place == _module_path(path, *roots)


def java(source: Source, importer: str, module: str, path: str) -> bool:
    return f"/{path}".endswith(f"/{module.replace('.', '/')}.java")


def none(source: Source, importer: str, module: str, path: str) -> bool:
    return False

"""Keeps pytest and the garbage collector from doubling the time that loading the engine takes."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder

# pytest would compile every module of these anew to rewrite its assertions, since each package has a plugin.
_NO_TESTS_IN = ("pytest_cbm_savings.", "anyio.", "huggingface_hub.")
_MANY_MODULES = 100


class _PlainFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith(_NO_TESTS_IN) else None


@contextmanager
def plain_imports() -> Iterator[None]:
    sys.meta_path.insert(0, finder := _PlainFinder())
    try:
        yield
    finally:
        if finder in sys.meta_path:
            sys.meta_path.remove(finder)


@contextmanager
def long_lived() -> Iterator[None]:
    """The SDKs' classes last as long as the process, so no collection need ever walk them."""
    collecting, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules + _MANY_MODULES:
            gc.freeze()
        if collecting:
            gc.enable()

"""Codex puts its own directory on its shell's PATH, so one that is in the checkout runs from a copy."""

import os
import shutil
from pathlib import Path

from ....errors import InputError
from ..checkout import Checkout


def outside(checkout: Checkout, program: str) -> str:
    """The program to run."""
    if not checkout.holds(program):
        return program
    # Some package managers put a script in .bin, and not a link.
    packaged = Path(program).parent.parent / "@openai/codex/bin/codex.js"
    real = (packaged if packaged.is_file() else Path(program)).resolve()
    if real.name == "codex.js":
        # The executable is in a package beside this one.
        base, copy = real.parents[2], checkout.new_directory() / "node_modules/@openai"
        parts = list(base.glob("codex*"))
    elif _is_a_script(real):
        # It may find the rest by its own place.
        return program
    else:
        base, copy = real.parent.parent, checkout.new_directory()
        parts = list({real, *real.parent.glob("codex-*"), *base.glob("codex-*")})
    try:
        for part in parts:
            target = copy / part.relative_to(base)
            target.parent.mkdir(parents=True, exist_ok=True)
            if part.is_dir():
                shutil.copytree(part, target, copy_function=_link_or_copy, dirs_exist_ok=True)
            else:
                _link_or_copy(part, target)
    except OSError as error:
        raise InputError(f"Codex could not be copied out of the checkout: {error}") from error
    return str(copy / real.relative_to(base))


def _is_a_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def _link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copy(source, target)

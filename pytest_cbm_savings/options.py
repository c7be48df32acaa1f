"""Where settings come from: the options, and the nearest file. Every pytest run loads this."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .names import SETTINGS_FILE, SETTINGS_TABLE
from .settings import SETTINGS

# Each use of the option gives one gate, hence its name.
OPTIONS = {
    "gate" if key == "gates" else key: found for key, found in SETTINGS.items() if found.option is not None
}

# With these, pytest needs nothing that the repository's own tests do.
WITHOUT_CONFIGURATION = ("-c", os.devnull, "--rootdir=.", "--noconftest")


def is_flag(name: str) -> bool:
    return OPTIONS[name].schema.get("type") == "boolean"


def argparse_keywords(name: str) -> dict[str, Any]:
    option = OPTIONS[name]
    text, kind = option.help.replace("%", "%%"), option.schema.get("type")
    if is_flag(name):
        return {"action": "store_const", "const": True, "help": text}
    if kind in ("array", "object"):
        return {"metavar": option.option, "action": "append", "help": f"{text}. It may be repeated"}
    if option.default not in (None, ""):
        text += f" (default: {option.default})"
    return {
        "metavar": option.option,
        "type": {"integer": int, "number": float}.get(str(kind), str),
        "help": text,
    }


def as_arguments(options: Mapping[str, Any]) -> list[str]:
    """As pytest takes them."""
    arguments = []
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            arguments.append(f"--cbm-{name}" if is_flag(name) else f"--cbm-{name}={value}")
    return arguments


def find_settings(start: Path) -> Path | None:
    """The nearest file that has settings, looking up as far as the top of the repository."""
    for directory in (start, *start.parents):
        if (directory / SETTINGS_FILE).is_file():
            return directory / SETTINGS_FILE
        if has_our_table(directory / "pyproject.toml"):
            return directory / "pyproject.toml"
        if (directory / ".git").exists():
            break
    return None


def has_our_table(pyproject: Path) -> bool:
    if not pyproject.is_file():
        return False
    lines = pyproject.read_bytes().lower().replace(b"_", b"-").splitlines()
    return any(_opens_table(line) for line in lines if SETTINGS_TABLE.encode() in line)


def _opens_table(line: bytes) -> bool:
    # Misspelt tables count too, so that they are reported and their gates are not silently dropped.
    name = line.translate(None, b"\xef\xbb\xbf \t\"'").removeprefix(b"[").removeprefix(b"tool.")
    opens = line.lstrip(b"\xef\xbb\xbf \t").startswith((b"[tool", b"tool.", SETTINGS_TABLE.encode()))
    return opens and name.removeprefix(b"pytest-").startswith(SETTINGS_TABLE.encode())

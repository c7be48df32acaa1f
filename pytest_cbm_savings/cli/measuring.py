"""What the commands that work on the repository share: pytest's options and settings."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..options import OPTIONS, argparse_keywords, find_settings
from ..settings import Settings
from ..spec.settings import load_settings
from ..spec.settings_file import SettingsFile


def add_options(parser: argparse.ArgumentParser, *names: str) -> None:
    for name in names:
        keywords = argparse_keywords(name)
        parser.add_argument(f"--{name}", **keywords)
        # Messages spell an option as pytest takes it, so that spelling works too.
        keywords.update(dest=name.replace("-", "_"), help=argparse.SUPPRESS)
        parser.add_argument(f"--cbm-{name}", **keywords)


@contextmanager
def without_prefix() -> Iterator[None]:
    """Errors name options as pytest takes them."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace("--cbm-", "--")) from error


def given_options(options: argparse.Namespace) -> dict[str, Any]:
    return {
        name: value for name in OPTIONS if (value := vars(options).get(name.replace("-", "_"))) is not None
    }


def settings_from(options: argparse.Namespace, **fixed: object) -> Settings:
    cwd = Path.cwd()
    given = given_options(options)
    path = find_settings(cwd)
    file = SettingsFile(path, cwd) if path else None
    return load_settings(
        file, {"sha": file.values.get("sha", "HEAD") if file else "HEAD"} | given | fixed, cwd
    )

"""Reads the settings of a pytest run, if a commit is to be measured."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from ..errors import InfrastructureError, InputError
from ..settings import Settings


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, InfrastructureError) as error:
        from ..redaction import Redactor

        raise pytest.UsageError(Redactor().text(str(error))) from error


def _commit_of(run: Path) -> str:
    from ..store.directory import RunDirectory

    directory = RunDirectory(run)
    directory.refuse_unless_begun()
    if not directory.has_manifest:
        raise InputError(f"{run} ended before it had recorded its commit. Pass --cbm-sha=REV too.")
    return directory.read_manifest().repository.sha


def settings_for(config: pytest.Config, options: dict[str, Any], path: Path | None) -> Settings | None:
    """`path` is the settings file. There are none if nothing is to be measured."""
    from ..spec.settings_file import SettingsFile

    cwd = config.invocation_params.dir
    with usage_errors():
        file = SettingsFile(path, cwd) if path else None
        if "resume" in options and "sha" not in options:
            # An xdist worker may not have the directory.
            given = getattr(config, "workerinput", {}).get("cbm_sha")
            options["sha"] = given or _commit_of(cwd / Path(options["resume"]).expanduser())
        sha = options.get("sha", file.values.get("sha") if file else None)
        if sha is None:
            if "gate" in options:
                raise InputError("--cbm-gate needs --cbm-sha=REV. Without it nothing is measured.")
            return None
        if isinstance(sha, str) and not sha.strip():
            raise InputError("--cbm-sha is empty. Name a commit, such as --cbm-sha=HEAD.")

        from ..spec.settings import load_settings

        return load_settings(file, options, cwd)

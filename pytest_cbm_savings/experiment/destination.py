"""Where a run is written."""

from datetime import UTC, datetime
from pathlib import Path

from ..errors import InputError
from ..spec.settings import Settings
from ..store.directory import RunDirectory
from ..worktrees.origin import Origin


def check_destination(settings: Settings, origin: Origin) -> None:
    destination = Path(settings.out or settings.home).resolve()
    if destination.is_relative_to(origin.git_dir):
        raise InputError(f"The run would be written inside {origin.git_dir}. Pass --cbm-out=DIR outside it.")
    if settings.out:
        RunDirectory.refuse_if_used(destination)


def create_directory(settings: Settings, origin: Origin) -> RunDirectory:
    if settings.out:
        return RunDirectory.create(Path(settings.out))
    name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{origin.info.sha[:7]}"
    return RunDirectory.create_under(Path(settings.home, ".cbm-savings"), name)

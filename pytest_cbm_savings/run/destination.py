"""Where a run is written."""

from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from ..analysis.controls import plan_controls, strict_controls, worded
from ..analysis.performance import performance_of
from ..errors import InputError
from ..records import Manifest
from ..redaction import Redactor
from ..settings import Settings
from ..store.directory import RunDirectory
from ..store.gradings import Gradings
from ..worktrees.origin import Origin


def check_destination(settings: Settings, origin: Origin) -> None:
    destination = Path(settings.resume or settings.out or settings.home).resolve()
    if destination.is_relative_to(origin.git_dir):
        raise InputError(f"The run would be written inside {origin.git_dir}. Pass --cbm-out=DIR outside it.")
    if settings.resume:
        if settings.places.get("out") == "--cbm-out" and Path(settings.out or "").resolve() != destination:
            raise InputError("A resumed run stays in its directory. Leave --cbm-out out.")
        RunDirectory(destination).refuse_unless_begun()
    elif settings.out:
        RunDirectory.refuse_if_used(destination)


def create_directory(settings: Settings, origin: Origin) -> RunDirectory:
    if settings.out:
        return RunDirectory.create(Path(settings.out))
    name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{origin.info.sha[:7]}"
    return RunDirectory.create_under(Path(settings.home, ".cbm-savings"), name)


def reopen(path: Path, cleanup: ExitStack) -> tuple[RunDirectory, Manifest | None]:
    """A run that was killed before it had a manifest has spent nothing, and simply starts."""
    directory = RunDirectory(path)
    cleanup.enter_context(directory.in_use())
    directory.furnish()
    # All of it is read now, so that a damaged record is found before anything more is paid for.
    return directory, Gradings(directory).read_all().plan if directory.has_manifest else None


def refuse_changes(earlier: Manifest, now: Manifest, redactor: Redactor, what: str) -> None:
    earlier, now = redactor.record((earlier, now))
    if changed := [*strict_controls(earlier, now), *plan_controls(earlier, now)]:
        raise InputError.listing(
            [f"{what}, since these controls differ from the run's:", *map(worded, changed)]
        )


def refuse_waste(directory: RunDirectory, earlier: Manifest, settings: Settings) -> None:
    if earlier.reuses_baselines and "reuse-baseline" not in settings.places:
        raise InputError(
            f"{directory.path} reuses baselines. Give --cbm-reuse-baseline again, "
            "or set it to none to pay for the rest."
        )
    found = None if directory.has_pairs else directory.read_performance()
    if found and (failure := performance_of(found).failure):
        raise InputError(
            f"{directory.path} could never pass, since {failure}\nNo session has run, so start a new run."
        )

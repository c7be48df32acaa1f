"""The class of an index run. Only its log shows it: CBM's reply looks the same for each."""

from contextlib import suppress
from pathlib import Path

from ....records import Route
from .logs import Record, named, records_in

ARTIFACT = ".codebase-memory/graph.db.zst"


def classify(log: str | None, artifact_present: bool = False) -> Route:
    if log is None:
        return Route()
    records = list(records_in(log))
    imports, forced = named("artifact.import", records), named("incremental.force_full", records)
    imported = any({"db", "size_mb"} <= set(r) and {"err", "skip"}.isdisjoint(r) for r in imports)
    if forced or any(record.get("path") == "full" for record in named("pipeline.route", records)):
        cause = f" ({forced[0].get('reason')})" if forced else ""
        if imported:
            why = f"the artifact was imported, but everything was then rebuilt from source{cause}"
        elif imports:
            why = f"the artifact was not imported ({imports[-1].get('err') or imports[-1].get('skip')})"
        elif forced:
            why = f"CBM gave up its incremental route{cause}"
        else:
            why = "CBM did not try the artifact" if artifact_present else "there was no earlier graph"
        return Route("full-source", why)
    changed = named("incremental.route", records) + named("incremental.done", records)
    if not (changed or named("incremental.noop", records)):
        return Route("unknown", "its log shows no route")
    why = "changed files were indexed again" if changed else "nothing had changed"
    return (
        Route("artifact-assisted", f"the artifact was imported, and {why}")
        if imported
        else Route("incremental", why)
    )


def retained_log(news: list[Record]) -> str | None:
    """The log of the index run during which the daemon logged this.

    Other processes may index at the same time. Their logs cannot be told from ours, so all must agree.
    """
    logs = []
    succeeded = named("index.supervisor.profile_log", news)
    for record in succeeded or named("index.supervisor.worker_failed", news):
        with suppress(OSError, KeyError):
            logs.append(Path(record["log"]).read_text(encoding="utf-8", errors="replace"))
    return logs[-1] if len(set(map(classify, logs))) == 1 else None


def logged_peak_bytes(log: str | None) -> int:
    peaks = (record.get("peak_mb", "") for record in records_in(log or ""))
    return max(map(int, filter(str.isdecimal, peaks)), default=0) * 2**20

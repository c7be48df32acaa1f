"""The tracked source that is not in the graph. CBM's own lists are cut short, so the graph is asked."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from ....errors import PreflightFailure
from ....source import suffix_of
from ..connection import Connection
from .preflight import CbmFindings, Subject

# The most that one query may give.
_MAX_ROWS = 99_998


@dataclass(frozen=True)
class LeftOut:
    """`places` names a directory, with a final slash, where none of its several source files is indexed."""

    files: int = 0
    places: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: Collection[str], indexed: set[str]) -> "LeftOut":
        missing = set(source) - indexed
        in_graph = {directory for path in indexed.intersection(source) for directory in _directories(path)}
        by_place: dict[str, list[str]] = {}
        for path in missing:
            outermost = next((found for found in _directories(path) if found not in in_graph), path)
            by_place.setdefault(outermost, []).append(path)
        places = (place if len(paths) > 1 else paths[0] for place, paths in by_place.items())
        return cls(len(missing), tuple(sorted(places)))


def _directories(path: str) -> list[str]:
    """From the outermost inwards."""
    return [f"{parent}/" for parent in reversed(PurePosixPath(path).parents[:-1])]


async def left_out(connection: Connection, subject: Subject, project: str, *, stand_in: bool) -> LeftOut:
    async def rows(query: str, **more: str) -> list[dict[str, str]]:
        arguments = {"project": project, "format": "json", "query": query, "max_rows": _MAX_ROWS, **more}
        # These replies are as long as the repository's list of files, so they are not kept.
        found = await CbmFindings().all_rows(connection, "query_graph", arguments, "rows")
        if len(found) >= _MAX_ROWS:
            raise PreflightFailure(f"the graph has over {_MAX_ROWS:,} files of one kind, too many to list")
        return found

    # A link's source is where it leads, and the baseline's search passes over links too.
    source = [path for path in subject.source.code_files if not (subject.root / path).is_symlink()]
    if stand_in:
        return LeftOut.of(source, {row["f.file_path"] for row in await rows(_paths_of("Module"))})
    indexed: set[str] = set()
    for condition in _portions(subject):
        indexed |= {row["f.file_path"] for row in await rows(_paths_of("File", condition))}
    # A file that CBM found but could not read or parse has a node too.
    missed = await rows("MATCH (f:File) RETURN f.file_path, f.kind", graph="missed")
    failed = {row["f.file_path"] for row in missed if row["f.kind"] != "parse_partial"}
    return LeftOut.of(source, indexed - failed)


def _paths_of(label: str, condition: str = "") -> str:
    return f"MATCH (f:{label}){condition} RETURN f.file_path"


def _portions(subject: Subject) -> list[str]:
    """A repository with more files than one query may give is listed suffix by suffix."""
    if len(subject.source.files) < _MAX_ROWS:
        return [""]
    endings = {path[-len(suffix_of(path)) :] for path in subject.source.code_files}
    return [f" WHERE f.file_path ENDS WITH '{ending}'" for ending in sorted(endings)]

"""The main figures of many runs, for `history` and `study`.

Analysing a run takes too long to repeat a thousand times. So its `summary.json` is used where that agrees
with its records, and any other run is read and analysed in full, as `report` does.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from statistics import median
from typing import TypeVar

import msgspec

from ..errors import InputError
from ..names import VERSION
from ..records import BASELINE, RUN_FORMAT, Ending, Manifest, ServerInfo, SessionRecord, Trial, Window
from ..store.consistency import manifest_problems
from ..store.directory import FORMAT_VERSION, RunDirectory
from ..store.files import records_in
from ..store.gradings import Gradings
from .quality import Quality
from .result import GroupResult, IndexTime, result_of
from .savings import Comparison, WindowSavings
from .scope import Scope

T = TypeVar("T")
_EVENTFUL = {"grades", "sheets", "sittings", "replaced"}


@dataclass(frozen=True)
class Figures:
    """The part of the primary condition's result that is set beside other runs'."""

    scope: Scope
    incomplete: str | None
    quality: Quality
    windows: dict[Window, WindowSavings]
    difficulties: dict[str, GroupResult]
    index: IndexTime

    @property
    def tokens(self) -> Comparison:
        return self.windows["full_session"].tokens

    @property
    def index_seconds(self) -> float | None:
        return median(self.index.cold_seconds) if self.index.cold_seconds else None

    @property
    def caveats(self) -> list[str]:
        """What a reader must know of a complete run before believing its figures."""
        window, caveats = self.windows["full_session"], []
        if self.scope.by_median:
            caveats.append("its reduction is the median pair's")
        if self.scope.subset:
            caveats.append(f"it is a subset: {self.scope.subset}")
        if self.scope.lapsed:
            caveats.append(f"{len(self.scope.lapsed):,} of its questions had lapsed")
        if idle := window.pairs - window.with_graph_calls.pairs:
            caveats.append(f"{idle:,} of its {window.pairs:,} pairs had no graph call")
        if lacking := self.scope.counted_pairs - self.tokens.pairs:
            caveats.append(f"{lacking:,} of its pairs lack a token count")
        if ungraded := self.quality.graph.ungraded + self.quality.baseline.ungraded:
            caveats.append(f"{ungraded:,} of its answers have no grade")
        return caveats


@dataclass(frozen=True)
class Reported:
    path: str
    manifest: Manifest
    figures: Figures

    @property
    def server(self) -> ServerInfo:
        server = self.manifest.conditions[0].server
        assert server
        return server


@dataclass(frozen=True)
class LeftOut:
    path: str
    reason: str


def read_reported(paths: Iterable[Path]) -> tuple[list[Reported], list[LeftOut]]:
    """The runs from the oldest on, and those that cannot be read."""
    runs, unreadable = [], []
    summaries = _Summaries()
    for path in paths:
        try:
            runs.append(summaries.read(path) or _analysed(path))
        except InputError as error:
            unreadable.append(LeftOut(str(path), str(error)))
    return sorted(runs, key=lambda run: (run.manifest.created, run.path)), unreadable


def _analysed(path: Path) -> Reported:
    run = Gradings(RunDirectory(path)).read()
    return Reported(str(path), run.plan, _figures_in(result_of(run, run.plan.names[0])))


def _figures_in(result: object) -> Figures:
    return Figures(**{field.name: getattr(result, field.name) for field in fields(Figures)})


class _Session(msgspec.Struct):
    score: float | None
    tokens: dict[Window, int | None]

    def agrees_with(self, record: SessionRecord) -> bool:
        tokens = {window: usage.total_tokens for window, usage in record.usage.items()}
        return self.score == record.score and self.tokens == tokens


class _Pair(msgspec.Struct):
    run_id: str
    graph: _Session
    baseline: _Session


class _Index(msgspec.Struct):
    conditions: list[str]
    seconds: float | None


@dataclass(frozen=True)
class _Summary(Figures):
    pairs: list[_Pair]


class _Summaries:
    def __init__(self) -> None:
        self._sound_plans: set[bytes] = set()

    def read(self, path: Path) -> Reported | None:
        """`None` unless this release wrote the run, it ended, and nothing was excluded or added later."""
        try:
            manifest = _decoded(f"{path}/manifest.json", Manifest)
            writer = manifest.format, manifest.format_version, manifest.plugin_version
            if writer != (RUN_FORMAT, FORMAT_VERSION, VERSION) or _EVENTFUL & {*os.listdir(path)}:
                return None
            summary = _decoded(f"{path}/summary.json", _Summary)
            _decoded(f"{path}/ending.json", Ending)
            if self._is_sound(manifest) and _agrees(summary, path, manifest):
                return Reported(str(path), manifest, _figures_in(summary))
        except (OSError, ValueError, KeyError, RecursionError, msgspec.DecodeError):
            # The full reading says what is wrong, if a record is.
            pass
        return None

    def _is_sound(self, manifest: Manifest) -> bool:
        """The check is slow, and most runs of a repository have the same plan."""
        conditions = [(each.name, each.controls, bool(each.server)) for each in manifest.conditions]
        questions = [question.id for question in manifest.questions]
        plan = msgspec.json.encode([manifest.controls, manifest.trials, conditions, questions])
        if plan not in self._sound_plans and not any(manifest_problems(manifest)):
            self._sound_plans.add(plan)
        return plan in self._sound_plans


def _agrees(summary: _Summary, path: Path, manifest: Manifest) -> bool:
    if sorted(os.listdir(path / "pairs")) != sorted(pair.run_id for pair in summary.pairs):
        return False
    primary, folder = manifest.names[0], str(path / "pairs")
    for pair in summary.pairs:
        trial = _decoded(f"{folder}/{pair.run_id}/pair.json", Trial)
        graph, baseline = trial.sessions[primary], trial.sessions[BASELINE]
        if trial.exclusions or not (pair.graph.agrees_with(graph) and pair.baseline.agrees_with(baseline)):
            return False
    indexes = [_decoded(str(file), _Index) for file in records_in(path / "indexes", "*.json")]
    seconds = [
        index.seconds for index in indexes if primary in index.conditions and index.seconds is not None
    ]
    return (
        seconds == summary.index.cold_seconds
        and len(manifest.trials) == summary.scope.planned_pairs
        and "full_session" in summary.windows
    )


def _decoded(path: str, kind: type[T]) -> T:
    with open(path, "rb", buffering=0) as file:
        return msgspec.json.decode(file.read(), type=kind)

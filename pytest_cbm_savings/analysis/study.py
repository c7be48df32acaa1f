"""Runs of different repositories. Each repository counts once, and only beside those measured alike."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, log, sqrt
from statistics import fmean, stdev

from ..records import DIFFICULTIES, Window
from .intervals import Interval
from .quality import Difference, Quality, difference_of, mean_of
from .reported import LeftOut, Reported
from .result import GroupResult
from .savings import Comparison, Savings, WindowSavings
from .student import t_95

MIN_REPOSITORIES = 5
# What runs must share to be pooled, by name.
SetUp = dict[str, str]


@dataclass(frozen=True)
class Repository:
    """`group` is an index into the study's `groups`."""

    name: str
    sha: str
    path: str
    group: int
    files: int | None
    language: str | None
    questions: int
    caveats: list[str]
    windows: dict[Window, WindowSavings]
    quality: Quality
    difficulties: dict[str, GroupResult]
    index_seconds: float | None


@dataclass(frozen=True)
class MeanRatio:
    """The geometric mean of baseline / graph, over the `repositories` that have such a ratio."""

    repositories: int
    ratio: float | None = None
    reduction_pct: float | None = None
    reduction_interval: Interval | None = None
    # The lowest and the highest repository's, and in how many the graph used less.
    reduction_range: Interval | None = None
    reduced_in: int = 0


@dataclass(frozen=True)
class MeanQuality:
    """The mean of the repositories' mean scores, over those that have both."""

    graph: float | None
    baseline: float | None
    difference: Difference


@dataclass(frozen=True)
class Overall:
    """Of `full_session`. Every repository weighs the same, whatever its size or number of questions."""

    repositories: int
    tokens: MeanRatio
    tool_calls: MeanRatio
    quality: MeanQuality


@dataclass(frozen=True)
class Group:
    set_up: SetUp
    probe: bool
    stand_in: bool
    overall: Overall
    difficulties: dict[str, Overall]


@dataclass(frozen=True)
class Study:
    """There is an `overall` only if there is one group."""

    repositories: list[Repository]
    overall: Overall | None
    groups: list[Group]
    left_out: list[LeftOut]


def study_of(runs: Sequence[Reported], unreadable: Sequence[LeftOut]) -> Study:
    """`runs` come from the oldest on."""
    left_out = list(unreadable)
    latest: dict[str, dict[str, Reported]] = {}
    for run in runs:
        if run.figures.incomplete:
            left_out.append(LeftOut(run.path, f"{run.path} is incomplete: {run.figures.incomplete}"))
            continue
        members = latest.setdefault(json.dumps(_set_up(run)), {})
        if earlier := members.get(_identity(run)):
            reason = f"{earlier.path} gives way to {run.path}, a later run of the same repository"
            left_out.append(LeftOut(earlier.path, reason))
        members[_identity(run)] = run
    repositories, groups = [], []
    for number, key in enumerate(sorted(latest)):
        alike = sorted(latest[key].values(), key=_by_size)
        repositories += [_repository(run, number) for run in alike]
        groups.append(_group(alike))
    return Study(repositories, groups[0].overall if len(groups) == 1 else None, groups, left_out)


def _by_size(run: Reported) -> tuple[int, str]:
    return run.manifest.repository.files or 0, run.manifest.repository.name


def _identity(run: Reported) -> str:
    """Its remote, whether cloned by HTTPS or by SSH, or else its name."""
    repository = run.manifest.repository
    if not repository.remote:
        return repository.name
    place = re.sub(r"^(\w+://)?([^@/]+@)?", "", repository.remote).replace(":", "/")
    return place.rstrip("/").removesuffix(".git").lower()


def _set_up(run: Reported) -> SetUp:
    manifest, server = run.manifest, run.server
    agent, condition = manifest.agent, manifest.conditions[0]
    options = {key: value for key, value in agent.request_options.items() if key != "model"}
    values = {
        "agent": agent.spec,
        "answered by": ", ".join(run.figures.scope.answered_by),
        "request options": options,
        "tokenizer": agent.tokenizer,
        "profile": manifest.settings.profile,
        "graph": f"{server.name or ('stand-in' if condition.is_stand_in else 'CBM')} {server.version}",
        "build": (server.executable_sha256 or "")[:12],
        "index mode": condition.controls.get("mode"),
        "cbm-env": condition.controls.get("cbm-env"),
        "tools": ", ".join(sorted(tool.name for tool in condition.tools)),
        "aggregation": manifest.settings.aggregation,
    }
    return {
        name: value if isinstance(value, str) else json.dumps(value, sort_keys=True)
        for name, value in values.items()
        if value
    }


def _repository(run: Reported, group: int) -> Repository:
    info, figures = run.manifest.repository, run.figures
    return Repository(
        name=info.name,
        sha=info.sha,
        path=run.path,
        group=group,
        files=info.files,
        language=info.language,
        questions=figures.scope.questions,
        caveats=figures.caveats,
        windows=figures.windows,
        quality=figures.quality,
        difficulties=figures.difficulties,
        index_seconds=figures.index_seconds,
    )


def _group(runs: Sequence[Reported]) -> Group:
    difficulties: dict[str, Overall] = {}
    for name in DIFFICULTIES:
        if parts := [part for run in runs if (part := run.figures.difficulties.get(name))]:
            difficulties[name] = _overall([(part.savings, part.quality) for part in parts])
    return Group(
        set_up=_set_up(runs[0]),
        probe=runs[0].manifest.probe,
        stand_in=runs[0].manifest.conditions[0].is_stand_in,
        overall=_overall([(run.figures.windows["full_session"], run.figures.quality) for run in runs]),
        difficulties=difficulties,
    )


def _overall(results: Sequence[tuple[Savings, Quality]]) -> Overall:
    scores = [
        (quality.baseline.mean, quality.graph.mean)
        for _, quality in results
        if quality.baseline.mean is not None and quality.graph.mean is not None
    ]
    return Overall(
        repositories=len(results),
        tokens=_mean_ratio([savings.tokens for savings, _ in results]),
        tool_calls=_mean_ratio([savings.tool_calls for savings, _ in results]),
        quality=MeanQuality(
            graph=mean_of([graph for _, graph in scores]),
            baseline=mean_of([baseline for baseline, _ in scores]),
            difference=difference_of([[pair] for pair in scores]),
        ),
    )


def _mean_ratio(comparisons: Sequence[Comparison]) -> MeanRatio:
    logs = [log(comparison.ratio) for comparison in comparisons if comparison.ratio]
    if not logs:
        return MeanRatio(0)
    centre, interval = fmean(logs), None
    if len(logs) >= MIN_REPOSITORIES and (spread := stdev(logs)):
        margin = t_95(len(logs) - 1) * spread / sqrt(len(logs))
        interval = _reduction(centre - margin), _reduction(centre + margin)
    return MeanRatio(
        repositories=len(logs),
        ratio=exp(centre),
        reduction_pct=_reduction(centre),
        reduction_interval=interval,
        reduction_range=(_reduction(min(logs)), _reduction(max(logs))),
        reduced_in=sum(value > 0 for value in logs),
    )


def _reduction(log_ratio: float) -> float:
    return round(100 - 100 * exp(-log_ratio), 10)

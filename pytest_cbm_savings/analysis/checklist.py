"""The method's reproducibility checklist. A line is ticked only on the run's own evidence."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..records import DIMENSIONS, Pair, Plan, Run
from .judging import Judging
from .performance import PerformanceResult
from .result import ConditionResult
from .scope import Scope, departures_from_order, departures_from_set_up


@dataclass(frozen=True)
class Check:
    """`lacking` says why it is not ticked."""

    text: str
    rules: str
    ticked: bool
    lacking: str | None


# Each line with its rules, and what stands against it: any text that is not empty.
_Lines = Iterator[tuple[str, str, list[str]]]


def _if(condition: object, text: str) -> str:
    return text if condition else ""


def checklist_of(
    run: Run[Plan], result: ConditionResult, judge: Judging | None, performance: PerformanceResult | None
) -> list[Check]:
    scope, counted = result.scope, [pair for pair in run.primary_pairs if pair.counted]
    none = _if(not counted, "no pair counts")
    unknown = _if(scope.from_csv, "a usage CSV does not show it") or none
    lines = [
        *((text, rules, [unknown, *against]) for text, rules, against in _set_up(run, scope, counted)),
        *((text, rules, [none, *against]) for text, rules, against in _results(run, result, judge)),
        *_performance(run, performance),
    ]
    found = [(text, rules, next(filter(None, against), None)) for text, rules, against in lines]
    return [Check(text, rules, not lacking, lacking) for text, rules, lacking in found]


def _set_up(run: Run[Plan], scope: Scope, counted: list[Pair]) -> _Lines:
    other = _if(scope.server, f"the server was {scope.server}")
    yield (
        "Commit, questions, CBM, model, prompts, budget, order and machine were recorded first",
        "2",
        [other, _if(scope.stand_in, "the stand-in ran"), _if(scope.probe, "the probe ran, and no model")],
    )
    unnamed = sum(not pair.graph.models or pair.graph.models != pair.baseline.models for pair in counted)
    yield (
        "Both conditions had the same commit, question, model, prompt and budget",
        "3",
        [_if(unnamed and not scope.probe, f"{unnamed:,} of the pairs do not show which model answered")],
    )
    out_of_order = any(departures_from_order(run, counted))
    yield "The conditions ran in the recorded order", "2", [_if(out_of_order, "see the departures")]
    yield "Each condition had its own detached worktree, checked before each session", "4, 5", []
    yield (
        "A fresh index, its cross-check and known symbols came before each graph session",
        "7 to 10",
        [other, _if(all(index.seconds is None for index in run.indexes), "no cold index is on record")],
    )
    bare = sum(not (question.expect or question.answer) for question in run.plan.questions)
    yield (
        "Each question has ground truth that does not come from CBM",
        "11",
        [_if(bare, f"{bare:,} of them have neither `expect` nor `answer`")],
    )
    uncovered = [name for name in DIMENSIONS if not scope.dimensions[name]]
    yield "The questions cover all five dimensions", "11", [_if(uncovered, f"not {', '.join(uncovered)}")]
    yield (
        "The graph condition had the six graph tools, and the baseline only listing, search and reads",
        "12",
        [
            _if(scope.profile == "installed", "both had the client's own tools, as installed"),
            _if(
                run.manifest and any(departures_from_set_up(run.manifest.conditions[0])), "see the departures"
            ),
            _if(scope.agent == "codex", "Codex had a shell"),
            _if(scope.agent == "custom", "the plugin cannot see all of a custom client's tools"),
        ],
    )


def _results(run: Run[Plan], result: ConditionResult, judge: Judging | None) -> _Lines:
    ungraded = result.quality.graph.ungraded + result.quality.baseline.ungraded
    yield "Every answer was graded", "13", [_if(ungraded, f"{ungraded:,} of them were not")]
    if judge:
        yield (
            "The judge was blind, and consistent over three passes",
            "14",
            [
                _if(not judge.sessions or ungraded, "it did not grade every answer"),
                _if(judge.flagged, f"{len(judge.flagged):,} of the pairs are flagged"),
            ],
        )
    no_bar = not run.plan.settings.gates.get("min-graph-quality")
    yield "A quality bar stands beside the savings", "15", [_if(no_bar, "min-graph-quality is not set")]
    window = result.windows["full_session"]
    lacking = len(result.pairs) - min(window.tokens.pairs, window.tool_calls.pairs)
    yield (
        "Tokens and tool calls of the full session are known for both sides of every pair",
        "20 to 24",
        [_if(lacking, f"{lacking:,} of the pairs lack a count")],
    )
    yield "The run is complete, and its failures are kept and shown", "6, 26", [result.incomplete or ""]


def _performance(run: Run[Plan], found: PerformanceResult | None) -> _Lines:
    classes = [index.index_class for index in run.indexes if index.seconds is not None]
    unknown = not classes or "unknown" in classes
    yield (
        "The cold index was timed apart, and classed from its log",
        "16",
        [_if(unknown, "its class is unknown")],
    )
    failure, latency = (found.failure or "", found.latency) if found else ("", None)
    unmeasured = _if(not latency, "--cbm-latency was not given")
    yield "Query latency was measured on one fixed workload", "17", [unmeasured, failure]
    attributed = latency and latency.counters and latency.counters.attributed
    yield (
        "CBM's counters were read before and after",
        "18",
        [unmeasured, _if(not attributed, "they could not be attributed")],
    )
    yield (
        "Both legs of a soak finished",
        "19",
        [_if(not (found and found.soak), "--cbm-soak was not given"), failure],
    )

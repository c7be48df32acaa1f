"""Every gate, declared once: its range, what it is about, and what a run must measure for it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ..errors import InputError
from ..settings import Settings
from .schema import violations

# `change` gates are those of `cbm-savings compare`.
Subject = Literal["quality", "savings", "pairs", "performance", "change"]


@dataclass(frozen=True)
class Need:
    """`is_met` is given the settings, and whether agent sessions will run."""

    what: str
    is_met: Callable[[Settings, bool], object]


_SESSIONS = Need("agent sessions", lambda _, sessions: sessions)


@dataclass(frozen=True)
class GateSpec:
    """`measure` names the count, of a session's usage, that a savings or change gate is about."""

    subject: Subject
    help: str
    minimum: float | None = None
    maximum: float | None = None
    measure: str | None = None
    need: Need = _SESSIONS

    @property
    def schema(self) -> dict[str, Any]:
        bounds = {"minimum": self.minimum, "maximum": self.maximum}
        kind = "integer" if self.subject == "pairs" else "number"
        return {"type": kind, **{key: bound for key, bound in bounds.items() if bound is not None}}


def _reduction(measure: str, words: str) -> GateSpec:
    return GateSpec("savings", f"The reduction in {words}, in percent, is at least this", None, 100, measure)


def _increase(measure: str, words: str) -> GateSpec:
    return GateSpec("change", f"The graph's {words} rose by at most this many percent", -100, None, measure)


# Gates are checked in this order, since a saving counts only once quality has held.
GATES = {
    "min-graph-quality": GateSpec("quality", "The graph's mean score, 0 to 1, is at least this", 0, 1),
    "max-quality-drop": GateSpec(
        "quality", "The baseline's mean score minus the graph's is at most this", -1, 1
    ),
    "min-token-reduction": _reduction("tokens", "tokens"),
    "min-tool-call-reduction": _reduction("tool_calls", "tool calls"),
    "min-cost-reduction": _reduction("cost", "cost as billed"),
    "min-uncached-cost-reduction": _reduction("uncached_cost", "cost without cache"),
    "min-pairs": GateSpec("pairs", "At least this many pairs count", 1),
    "max-index-seconds": GateSpec(
        "performance",
        "The cold index took at most this long",
        0,
        need=Need("`latency`", lambda settings, sessions: settings.latency or sessions),
    ),
    "max-p95-ms": GateSpec(
        "performance",
        "No query tool's warm p95 is above this",
        0,
        need=Need(
            "`latency` or the plugin's own `soak`",
            lambda settings, _: settings.latency or (settings.soak and not settings.checkout),
        ),
    ),
    "max-error-rate": GateSpec(
        "performance",
        "At most this many percent of the timed calls failed",
        0,
        100,
        need=Need("`latency` or `soak`", lambda settings, _: settings.latency or settings.soak),
    ),
    "max-memory-growth": GateSpec(
        "performance",
        "In each leg of a soak, memory grew by at most this many MiB",
        0,
        need=Need("`soak`", lambda settings, _: settings.soak),
    ),
    "max-graph-token-increase": _increase("tokens", "tokens"),
    "max-graph-tool-call-increase": _increase("tool_calls", "tool calls"),
    "max-graph-cost-increase": _increase("cost", "cost as billed"),
    "max-ratio-drop": GateSpec(
        "change", "The token ratio, baseline / graph, fell by at most this many percent", None, 100
    ),
    "max-graph-quality-drop": GateSpec("change", "The graph's mean score fell by at most this much", -1, 1),
}


def gates_about(*subjects: Subject) -> dict[str, GateSpec]:
    return {name: gate for name, gate in GATES.items() if gate.subject in subjects}


RUN_GATES = gates_about("quality", "savings", "pairs", "performance")


def schema_of(gates: Mapping[str, GateSpec]) -> dict[str, Any]:
    properties = {name: gate.schema for name, gate in gates.items()}
    return {"type": "object", "additionalProperties": False, "properties": properties}


def read_gates(
    texts: Iterable[str], option: str, known: Mapping[str, GateSpec] = RUN_GATES
) -> dict[str, float]:
    """From NAME=VALUE texts."""
    gates: dict[str, float] = {}
    for given in texts:
        name, _, text = (part.strip() for part in given.partition("="))
        try:
            # Quality runs from 0 to 1, so 80% must not be read as 80, or 1% as 1.
            number = float(text if "quality" in name else text.removesuffix("%"))
        except ValueError:
            raise InputError(f"{option}: expected NAME=NUMBER, not {given!r}") from None
        gates[name] = int(number) if number.is_integer() else number
    if problems := list(violations({"gates": gates}, {"properties": {"gates": schema_of(known)}})):
        raise InputError.listing([f"{option}: {text}" for _, text in problems])
    return gates


def merge_gates(gates: Mapping[str, float], overrides: Iterable[str], option: str) -> dict[str, float]:
    merged = {**gates, **read_gates(overrides, option)}
    for name in gates_about("savings"):
        if name in merged and "min-graph-quality" not in merged:
            raise InputError(
                f"The gate {name} needs a quality bar, since wrong answers are cheap. "
                f"Add one, such as {option}=min-graph-quality=0.8."
            )
    return merged


def unmeasured_gates(settings: Settings, *, sessions: bool) -> dict[str, str]:
    """The gates on something that is not measured, each with what it needs."""
    needs = {name: GATES[name].need for name in settings.gates}
    return {name: need.what for name, need in needs.items() if not need.is_met(settings, sessions)}

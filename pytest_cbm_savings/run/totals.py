"""What a run has spent and scored so far, and whether that is a reason to stop."""

from dataclasses import dataclass

from ..errors import ApiFailure
from ..records import JudgePass, Manifest, Outcome, Pair, PairKey, SessionRecord
from ..spec.settings import Settings

# Past this, the provider is down or refuses everything, and each further pair would only waste its start.
MAX_FAILURES_IN_A_ROW = 10
# A model that makes no call in this many pairs cannot use tools, or its server drops them.
MAX_PAIRS_WITHOUT_A_CALL = 5
# Scores are summed in millionths, which is exact.
_ONE = 10**6


def _as_session(attempt: JudgePass) -> SessionRecord:
    outcome: Outcome = "failed" if attempt.void else "answered"
    return SessionRecord(outcome, usage={"full_session": attempt.usage}, models=attempt.models)


@dataclass(frozen=True)
class Progress:
    """`done` leaves out the `earlier` pairs, which a resumed run found finished."""

    done: int
    earlier: int
    planned: int
    tokens: int | None
    cost: float | None


class Meter:
    def __init__(self, manifest: Manifest, settings: Settings) -> None:
        self._settings = settings
        self._gates = manifest.gates
        self._planned = len(manifest.pairs)
        self._most = self._planned + len(manifest.elsewhere) * bool(manifest.shard)
        self._spent: dict[str, tuple[int, float]] = {}
        self._tokens, self._cost = 0, 0.0
        self._uncounted = self._unpriced = False
        self._done: set[PairKey] = set()
        self._earlier: set[PairKey] = set()
        self._graded: set[PairKey] = set()
        self._graph_points = self._points_lost = 0
        self._failing: set[PairKey] = set()
        self._measured: set[PairKey] = set()
        self._called = False

    def note(self, pair: Pair, *, earlier: bool = False) -> None:
        """Take in the latest state of one attempt."""
        self._note_spending(pair)
        key = pair.key
        self._called |= any(
            s.full_session.tool_calls != 0 and not s.never_began for s in pair.sessions.values()
        )
        if earlier:
            if pair.settled:
                self._earlier.add(key)
        elif pair.finished and (pair.grader_error or not pair.awaits_judge):
            self._done.add(key)
            if not pair.excluded:
                self._measured.add(key)
            failed = (
                pair.excluded.kind == ApiFailure.kind
                if pair.excluded
                else pair.awaits_judge and pair.grader_error
            )
            self._failing = self._failing | {key} if failed else set()
        if pair.counted and key not in self._graded:
            graph, baseline = pair.graph.score, pair.baseline.score
            if graph is not None and baseline is not None:
                self._graded.add(key)
                self._graph_points += round(graph * _ONE)
                self._points_lost += round((baseline - graph) * _ONE)

    def _note_spending(self, pair: Pair) -> None:
        sessions = [session for session in pair.sessions.values() if not session.first_in]
        sessions += map(_as_session, pair.judgement.passes if pair.judgement else ())
        begun = [session for session in sessions if not session.never_began]
        self._uncounted |= any(session.full_session.total_tokens is None for session in begun)
        self._unpriced |= any(session.full_session.cost_usd is None for session in begun)
        tokens = sum(session.least_usage.total_tokens or 0 for session in begun)
        cost = sum(session.least_usage.cost_usd or 0 for session in begun)
        before = self._spent.get(pair.run_id, (0, 0))
        self._spent[pair.run_id] = (tokens, cost)
        self._tokens += tokens - before[0]
        self._cost += cost - before[1]

    @property
    def progress(self) -> Progress:
        tokens, cost = None if self._uncounted else self._tokens, None if self._unpriced else self._cost
        return Progress(len(self._done), len(self._earlier), self._planned, tokens, cost)

    def reason_to_stop(self) -> str | None:
        settings, progress = self._settings, self.progress
        for name, cap, spent in (
            ("max-run-tokens", settings.max_run_tokens, progress.tokens),
            ("max-run-cost", settings.agent != "probe" and settings.max_run_cost, progress.cost),
        ):
            if cap and spent is None:
                return f"{name} cannot be kept, since a session did not report that figure"
            if cap and spent is not None and round(spent, 9) >= cap:
                return f"it reached {name} = {cap:.15g}"
        if len(self._failing) >= MAX_FAILURES_IN_A_ROW:
            return f"{MAX_FAILURES_IN_A_ROW} pairs in a row ended in a failure of the API or the judge"
        if not self._called and len(self._measured) >= MAX_PAIRS_WITHOUT_A_CALL:
            return (
                f"the first {MAX_PAIRS_WITHOUT_A_CALL} pairs made no tool call on either side. "
                "Choose a model, and a server, that can call tools"
            )
        return self._lost_gate() if settings.stop_early else None

    def _lost_gate(self) -> str | None:
        """At best, the graph scores 1 and the baseline 0 in every pair that has no grades yet."""
        rest, whole = (self._most - len(self._graded)) * _ONE, self._most * _ONE
        if (self._graph_points + rest) / whole < self._gates.get("min-graph-quality", 0):
            return "no remaining result could pass min-graph-quality"
        if (self._points_lost - rest) / whole > self._gates.get("max-quality-drop", 1):
            return "no remaining result could pass max-quality-drop"
        return None

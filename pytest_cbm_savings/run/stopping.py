"""When a run starts no more sessions. xdist's workers ask the controller's policy over a link."""

import threading

from ..errors import ApiFailure, Halted
from ..records import Manifest, Stop, Trial, TrialKey
from ..settings import Settings
from .totals import RunTotals, is_done

# Past this, the provider is down or refuses everything, and each further pair would only waste its start.
MAX_FAILURES_IN_A_ROW = 10
# A model that makes no call in this many pairs cannot use tools, or its server drops them.
MAX_PAIRS_WITHOUT_A_CALL = 5
# Scores are summed in millionths, which is exact.
_ONE = 10**6


class StopPolicy:
    """`stop` says why some work was not done, if any was not."""

    def __init__(self, manifest: Manifest, settings: Settings) -> None:
        self.totals = RunTotals(manifest)
        self.stop: Stop | None = None
        self._settings = settings
        self._primary = manifest.names[0]
        self._lock = threading.RLock()
        self._due: Stop | None = None
        self._models: tuple[str, ...] = ()
        self._failing: set[TrialKey] = set()
        self._measured: set[TrialKey] = set()
        self._called = False
        self._most = len(manifest.trials) + (len(manifest.elsewhere) if manifest.shard else 0)
        self._graded: set[TrialKey] = set()
        self._graph_points = self._points_lost = 0

    def halt(self, reason: str) -> None:
        self._due = self._due or Stop(reason)

    def permit(self) -> None:
        """Asked before each session."""
        with self._lock:
            if stop := self._due or self._reason_to_stop():
                self.stop = self._due = stop
                raise Halted(stop.reason)

    def admit_models(self, models: tuple[str, ...]) -> str | None:
        """Why a trial that these answered cannot join the run's other trials, if it cannot."""
        with self._lock:
            self._models = self._models or models
            if not models or models == self._models:
                return None
            problem = f"the model that answers changed from {', '.join(self._models)} to {', '.join(models)}"
            self.halt(problem)
            return problem

    def note(self, trial: Trial, *, earlier: bool = False) -> None:
        """Take in the latest state of one attempt, which may be from an `earlier` start of the run."""
        with self._lock:
            self.totals.note(trial, earlier=earlier)
            self._models = self._models or trial.models
            for session in trial.sessions.values():
                self._called |= session.full_session.tool_calls != 0 and not session.never_began
            if not earlier and is_done(trial):
                self._failing = self._failing | {trial.key} if _provider_failed(trial) else set()
                if trial.sound:
                    self._measured.add(trial.key)
            self._note_scores(trial)

    def _note_scores(self, trial: Trial) -> None:
        pair = trial.pair(self._primary)
        if pair.counted and trial.key not in self._graded:
            graph, baseline = pair.graph.score, pair.baseline.score
            if graph is not None and baseline is not None:
                self._graded.add(trial.key)
                self._graph_points += round(graph * _ONE)
                self._points_lost += round((baseline - graph) * _ONE)

    def _reason_to_stop(self) -> Stop | None:
        settings, progress = self._settings, self.totals.progress
        if stop := _at_cap("max-run-tokens", settings.max_run_tokens, progress.tokens):
            return stop
        if settings.agent != "probe" and (
            stop := _at_cap("max-run-cost", settings.max_run_cost, progress.cost)
        ):
            return stop
        if len(self._failing) >= MAX_FAILURES_IN_A_ROW:
            return Stop(f"{MAX_FAILURES_IN_A_ROW} pairs in a row ended in a failure of the API or the judge")
        if not self._called and len(self._measured) >= MAX_PAIRS_WITHOUT_A_CALL:
            return Stop(
                f"the first {MAX_PAIRS_WITHOUT_A_CALL} pairs made no tool call on either side. "
                "Choose a model, and a server, that can call tools"
            )
        if settings.stop_early and (gate := self._lost_gate()):
            return Stop(f"no remaining result could pass {gate}", "stop-early", "remove")
        return None

    def _lost_gate(self) -> str | None:
        """At best, the graph scores 1 and the baseline 0 in every pair that has no grades yet."""
        gates = self._settings.gates
        rest, whole = (self._most - len(self._graded)) * _ONE, self._most * _ONE
        if (self._graph_points + rest) / whole < gates.get("min-graph-quality", 0):
            return "min-graph-quality"
        if (self._points_lost - rest) / whole > gates.get("max-quality-drop", 1):
            return "max-quality-drop"
        return None


def _provider_failed(trial: Trial) -> bool:
    by_api = any(exclusion.kind == ApiFailure.kind for exclusion in trial.exclusions)
    return by_api or bool(trial.awaits_judge and trial.grader_error)


def _at_cap(name: str, cap: float | None, spent: float | None) -> Stop | None:
    if not cap:
        return None
    if spent is None:
        return Stop(f"{name} cannot be kept, since a session did not report that figure", name, "remove")
    return Stop(f"it reached {name} = {cap:.15g}", name, "raise") if round(spent, 9) >= cap else None

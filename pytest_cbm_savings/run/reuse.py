"""Baseline sessions from an earlier run. Each serves only the same replicate of the same question."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..analysis.controls import baseline_controls, worded
from ..errors import InputError, some
from ..records import BASELINE, Manifest, SessionRecord, TrialKey
from ..store.directory import RunDirectory
from .attempts import reusable_sessions


class _EarlierRun:
    def __init__(self, path: Path, manifest: Manifest) -> None:
        self._directory = RunDirectory(path)
        self._manifest = earlier = self._directory.read_manifest()
        if changed := baseline_controls(earlier, manifest):
            raise InputError.listing(
                [
                    f"The baseline of {path} cannot be reused, since these controls differ:",
                    *map(worded, changed),
                ]
            )
        asked, probe = {question.id: question for question in earlier.questions}, manifest.agent.probe
        self._questions = {
            question.id
            for question in manifest.questions
            if (old := asked.get(question.id))
            and (old.question, probe and old.target) == (question.question, probe and question.target)
        }
        self._same_prices = earlier.agent.price_source == manifest.agent.price_source

    def session(self, key: TrialKey) -> tuple[SessionRecord, Path] | None:
        """With its transcript."""
        attempts = list(self._directory.attempts(self._manifest, key)) if key[0] in self._questions else []
        if not (found := attempts and reusable_sessions(self._manifest, attempts[-1]).get(BASELINE)):
            return None
        if not self._same_prices:
            unpriced = {w: replace(u, cost_usd=None, uncached_cost_usd=None) for w, u in found.usage.items()}
            found = replace(found, usage=unpriced)
        return replace(found, reused=True), self._directory.transcript_path(attempts[-1].run_id, BASELINE)


class BaselineCache:
    """Of several that have a session, the first gives it."""

    def __init__(self, paths: Sequence[str], manifest: Manifest) -> None:
        self._runs = [_EarlierRun(Path(path), manifest) for path in paths]
        if paths and not any(self.session(trial.key) for trial in manifest.trials):
            raise InputError(f"No baseline session of {some(paths)} is for a question with this id and text.")

    def session(self, key: TrialKey) -> tuple[SessionRecord, Path] | None:
        return next(filter(None, (run.session(key) for run in self._runs)), None)

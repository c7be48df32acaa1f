"""Baseline sessions from an earlier run. Each serves only the same replicate of the same question."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..analysis.controls import baseline_controls, worded
from ..errors import InputError, some
from ..records import Manifest, PairKey, SessionRecord
from ..store.directory import RunDirectory
from .attempts import sound_sessions


class _Donor:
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

    def session(self, key: PairKey) -> tuple[SessionRecord, Path] | None:
        """With its transcript."""
        attempts = list(self._directory.attempts(self._manifest, *key)) if key[0] in self._questions else []
        if not (found := attempts and sound_sessions(self._manifest, attempts[-1]).get("baseline")):
            return None
        if not self._same_prices:
            unpriced = {w: replace(u, cost_usd=None, uncached_cost_usd=None) for w, u in found.usage.items()}
            found = replace(found, usage=unpriced)
        return replace(found, reused=True), self._directory.transcript_path(attempts[-1].run_id, "baseline")


class Donors:
    """Of several that have a session, the first gives it."""

    def __init__(self, paths: Sequence[str], manifest: Manifest) -> None:
        self._donors = [_Donor(Path(path), manifest) for path in paths]
        if paths and not any(self.session(pair.key) for pair in manifest.pairs):
            raise InputError(f"No baseline session of {some(paths)} is for a question with this id and text.")

    def session(self, key: PairKey) -> tuple[SessionRecord, Path] | None:
        return next(filter(None, (donor.session(key) for donor in self._donors)), None)

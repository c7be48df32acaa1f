"""Takes the looks of a run that goes on until it is settled."""

from ..analysis.settling import may_stop
from ..records import Manifest, TrialKey
from ..store.directory import RunDirectory


class LookKeeper:
    """Trials must be brought to it in the manifest's order, each when all before the last look have ended.

    A look reads the run directory, so it sees what a report would, and a resumed run decides alike.
    """

    def __init__(self, manifest: Manifest, directory: RunDirectory) -> None:
        self.skipped: set[TrialKey] = set()
        self._directory = directory
        self._after = manifest.looks.after if manifest.looks else ()
        order = manifest.looks.order if manifest.looks else ()
        self._looks_before = {
            question: sum(place >= after for after in self._after) for place, question in enumerate(order)
        }
        self._taken = 0
        self._settled = False

    def looks_before(self, key: TrialKey) -> int:
        return self._looks_before.get(key[0], 0)

    def settled_before(self, key: TrialKey) -> int | None:
        """After how many questions the run settled, if that spares this trial."""
        while not self._settled and self._taken < self.looks_before(key):
            self._settled = may_stop(self._directory.read(), self._after[self._taken], self.skipped)
            self._taken += 1
        spared = self._settled and self.looks_before(key) >= self._taken
        return self._after[self._taken - 1] if spared else None

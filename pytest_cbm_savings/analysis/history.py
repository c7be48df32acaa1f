"""A repository's runs in the order of time. Each stands alone: nothing is pooled."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import some
from .controls import ChangedControl, differing_controls
from .matching import match_questions
from .quality import Quality
from .reported import LeftOut, Reported
from .savings import Comparison


@dataclass(frozen=True)
class Entry:
    """`tokens` is of `full_session`, and `changed` has the controls that differ from the run before."""

    number: int
    path: str
    created: str
    repository: str
    sha: str
    server: str | None
    cbm_version: str | None
    agent: str
    model: str | None
    profile: str | None
    probe: bool
    stand_in: bool
    incomplete: str | None
    caveats: list[str]
    tokens: Comparison
    quality: Quality
    index_seconds: float | None
    changed: list[ChangedControl]


@dataclass(frozen=True)
class History:
    runs: list[Entry]
    unreadable: list[LeftOut]


def history_of(runs: Sequence[Reported], unreadable: list[LeftOut]) -> History:
    entries = [
        _entry(index + 1, run, _changes(runs[index - 1], run) if index else [])
        for index, run in enumerate(runs)
    ]
    return History(entries, unreadable)


def _entry(number: int, run: Reported, changed: list[ChangedControl]) -> Entry:
    manifest, figures = run.manifest, run.figures
    return Entry(
        number=number,
        path=run.path,
        created=manifest.created,
        repository=manifest.repository.name,
        sha=manifest.sha,
        server=run.server.name,
        cbm_version=run.server.version,
        agent=manifest.agent.spec,
        model=manifest.agent.model,
        profile=manifest.settings.profile,
        probe=manifest.probe,
        stand_in=manifest.conditions[0].is_stand_in,
        incomplete=figures.incomplete,
        caveats=figures.caveats,
        tokens=figures.tokens,
        quality=figures.quality,
        index_seconds=figures.index_seconds,
        changed=changed,
    )


def _changes(earlier: Reported, later: Reported) -> list[ChangedControl]:
    """The commit is what a history follows, so a new one is no change."""
    matching = match_questions(earlier.manifest, later.manifest)
    controls = differing_controls(earlier.manifest, matching.later)
    changes = [control for control in controls if control.name != "commit"] + matching.rewordings
    before, after = ({q.id for q in plan.questions} for plan in (earlier.manifest, matching.later))
    same = (before & after) - matching.different.keys()
    if not before == same == after:
        gone, new = (some(sorted(side - same)) or None for side in (before, after))
        changes.append(ChangedControl("questions", gone, new))
    models_before, models_after = (", ".join(run.figures.scope.answered_by) for run in (earlier, later))
    same_agent = earlier.manifest.agent.spec == later.manifest.agent.spec
    if same_agent and models_before and models_after and models_before != models_after:
        changes.append(ChangedControl("model that answered", models_before, models_after))
    return changes

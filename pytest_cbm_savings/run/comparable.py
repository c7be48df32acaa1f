"""The earlier runs whose sessions show what those of a new run are likely to use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..conditions.set_up import recorded_controls
from ..errors import InputError
from ..records import BASELINE, GRAPH_TOOLS, AgentInfo, Condition, Manifest
from ..settings import BUILTIN, CBM, SETTINGS, Settings, SetUp, controls_in
from ..store.directory import RunDirectory


def earlier_runs(settings: Settings, manifest: Manifest) -> list[tuple[RunDirectory, Manifest]]:
    """Those of this repository, the latest first: under .cbm-savings/, resumed, or named for reuse."""
    named = map(Path, filter(None, [settings.resume, *settings.reuse_baseline]))
    paths = {path.resolve() for path in (*Path(settings.home, ".cbm-savings").glob("*/"), *named)}
    found = []
    for directory in map(RunDirectory, paths):
        # What is damaged, or is no run, must not keep a new run from starting.
        with suppress(InputError, OSError):
            if (earlier := directory.read_manifest()).repository.name == manifest.repository.name:
                found.append((directory, earlier))
    return sorted(found, key=lambda run: (run[1].created, run[0].path), reverse=True)


def same_agent(a: AgentInfo, b: AgentInfo) -> bool:
    """The client's version may differ."""
    return (a.spec, a.endpoint, a.request_options) == (b.spec, b.endpoint, b.request_options)


def comparable_conditions(settings: Settings, manifest: Manifest, earlier: Manifest) -> Iterator[str]:
    """The conditions that `earlier` ran with this agent, profile, prompts, limits and tools."""
    if same_agent(manifest.agent, earlier.agent) and _of_a_session(manifest) == _of_a_session(earlier):
        yield BASELINE
        for set_up in settings.conditions:
            if set_up.name in earlier.names and _is_set_up_so(
                earlier.condition(set_up.name), set_up, settings
            ):
                yield set_up.name


def _of_a_session(manifest: Manifest) -> dict[str, object]:
    controls = controls_in(manifest.settings, manifest.settings.budget)
    return {key: value for key, value in controls.items() if SETTINGS[key].control == "session"}


def _is_set_up_so(condition: Condition, set_up: SetUp, settings: Settings) -> bool:
    """As far as the settings show it, since a price is due before there is an index."""
    assert condition.server
    if (condition.server.name or CBM) != set_up.server or condition.controls != recorded_controls(set_up):
        return False
    if set_up.server == CBM and condition.is_stand_in != (set_up.binary == BUILTIN):
        return False
    if settings.profile == "installed":
        # The installer chooses the tools.
        return True
    same_tools = set_up.server != CBM or {*condition.graph_tools} == {*(set_up.graph_tools or GRAPH_TOOLS)}
    return same_tools and bool(condition.file_tools) == set_up.graph_file_tools

"""The controls in which two runs differ.

Settings say themselves whether they are controls. Every field of the agent, of a condition and of its server
is one, unless it is listed here as none.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from ..errors import some
from ..records import Condition, Manifest, Plan
from ..settings import SETTINGS, Control, SetUp, arguments_for, controls_in

_NO_CONTROLS = {
    # Of an agent.
    *("caveats", "credential"),
    # Of a server: what its index came to hold, which a worker has yet to find out.
    *("project", "coverage"),
}
_LABELS = {
    "mode": "index mode",
    "agent's name": "agent",
    "agent's request options": "request-options",
    **{f"agent's {name}": name for name in ("model", "client", "endpoint", "tokenizer", "prices")},
}
_LONGEST_VALUE = 120
# Each control's value, by its name, with what a change of it rules out.
_Controls = dict[str, tuple[Control, object]]


@dataclass(frozen=True)
class ChangedControl:
    name: str
    a: object
    b: object


def _fields_of(record: Any) -> dict[str, Any]:
    return {
        f.name.replace("_", " "): getattr(record, f.name)
        for f in fields(record)
        if f.name not in _NO_CONTROLS
    }


def _of_settings(values: Mapping[str, object], prefix: str = "") -> _Controls:
    return {
        prefix + _LABELS.get(key, key): (SETTINGS[key].control or "run", value)
        for key, value in values.items()
    }


def _of_agents(manifest: Manifest) -> _Controls:
    agent = _fields_of(manifest.agent)
    agent["request options"] = {
        key: value for key, value in agent["request options"].items() if key != "model"
    }
    controls: _Controls = {
        # A reused session's cost is left out if the price list has changed.
        _LABELS.get(f"agent's {name}", name): ("run" if name == "price source" else "session", value)
        for name, value in agent.items()
    }
    judge = manifest.judge
    return controls | {
        "grader": ("run", grader_in_words(manifest)),
        "judge's prompt": ("run", judge and judge.system_prompt),
        "judge-request-options": ("run", judge and judge.agent.request_options),
        "judge's client": ("verdict", judge and (judge.agent.client, judge.agent.endpoint)),
    }


def _of_condition(condition: Condition, title: str, prefix: str, level: Control) -> _Controls:
    """`title` names its tools and instructions, and `prefix` begins the names of its other controls."""
    values: dict[str, object] = {
        f"{title} instructions": condition.instructions,
        f"{title} tools": [tool.name for tool in condition.tools],
        **{f"{title} schema of {tool.name}": tool for tool in condition.tools},
    }
    if not (server := condition.server):
        return {name: (level, value) for name, value in values.items()}
    facts = _fields_of(server)
    kind, name = facts.pop("kind"), facts.pop("name")
    values[f"{prefix}server"] = name or kind
    values[f"{prefix}{'server' if name else 'CBM'} version"] = facts.pop("version")
    values |= {f"{prefix}server's {fact}": value for fact, value in facts.items()}
    own = {} if name else controls_in(SetUp(**arguments_for(SetUp, condition.controls)))
    return {name: (level, value) for name, value in values.items()} | _of_settings(own, prefix)


def _controls(manifest: Manifest) -> _Controls:
    settings = manifest.settings
    controls: _Controls = {
        "commit": ("session", manifest.sha),
        "repository": ("session", manifest.repository.name),
        "withheld files": ("session", manifest.withheld),
        "plugin version": ("session", manifest.plugin_version),
        "request for an answer block": ("session", manifest.answer_request),
        "machine": ("shown", ", ".join(manifest.machine.values())),
        "conditions": ("run", ", ".join(manifest.names)),
        **_of_settings(controls_in(settings, settings.budget)),
        **_of_agents(manifest),
        **_of_condition(manifest.baseline, manifest.baseline.name, "", "session"),
    }
    for primary in manifest.conditions[:1]:
        controls |= _of_condition(primary, "graph", "", "run")
    for other in manifest.conditions[1:]:
        controls |= _of_condition(other, f"{other.name}'s", f"{other.name}'s ", "verdict")
    return controls


def _differing(first: _Controls, second: _Controls, levels: Collection[Control]) -> Iterator[ChangedControl]:
    for name, (level, _) in (first | second).items():
        a, b = (side[name][1] if name in side else None for side in (first, second))
        # The list of tools already says that one run lacks this one.
        lacks_the_tool = " schema of " in name and None in (a, b)
        if a != b and level in levels and not lacks_the_tool:
            yield ChangedControl(name, a, b)


def _expectations(a: Plan, b: Plan) -> Iterator[ChangedControl]:
    """A usage CSV has no texts, and an answer that is derived follows the commit."""
    derived = {*a.derived} & {*b.derived} if a.sha != b.sha else set()
    before, after = (
        {q.id: (q.expect, q.answer) for q in plan.questions if q.question and q.id not in derived}
        for plan in (a, b)
    )
    if changed := [name for name in before if name in after and before[name] != after[name]]:
        first, second = ({name: side[name] for name in changed} for side in (before, after))
        yield ChangedControl(f"expectations of {some(changed)}", first, second)


def differing_controls(a: Plan, b: Plan) -> list[ChangedControl]:
    """What `compare` names. Of a usage CSV, little is known."""
    if isinstance(a, Manifest) and isinstance(b, Manifest):
        first, second = _controls(a), _controls(b)
    else:
        first, second = _of_any_plan(a), _of_any_plan(b)
    return [*_differing(first, second, ("session", "run", "shown")), *_expectations(a, b)]


def _of_any_plan(plan: Plan) -> _Controls:
    record = "run directory" if isinstance(plan, Manifest) else "usage CSV"
    values = {
        "commit": plan.sha,
        "replicates": plan.settings.replicates,
        "stand-in": plan.stand_in,
        "record": record,
    }
    return {name: ("run", value) for name, value in values.items()}


def strict_controls(a: Manifest, b: Manifest) -> list[ChangedControl]:
    """Those that keep trials of `a` and of `b` from being one run."""
    found = [*_differing(_controls(a), _controls(b), ("session", "run", "verdict")), *_expectations(a, b)]
    first, second = (
        {q.id: (q.question, q.dimension, q.difficulty, q.target) for q in m.questions} for m in (a, b)
    )
    changed = (name for name in first if name in second and first[name] != second[name])
    return found + [ChangedControl(f"question {name}", first[name], second[name]) for name in changed]


def plan_controls(a: Manifest, b: Manifest) -> Iterator[ChangedControl]:
    first, second = ({trial.question_id for trial in m.trials} for m in (a, b))
    keys_a, keys_b = ([trial.key for trial in m.trials] for m in (a, b))
    if a.shard != b.shard:
        yield ChangedControl("shard", a.shard, b.shard)
    elif first != second:
        yield ChangedControl(
            "questions", some(sorted(first - second)) or None, some(sorted(second - first)) or None
        )
    elif a.settings.replicates == b.settings.replicates and keys_a != keys_b:
        yield ChangedControl("selected pairs", len(keys_a), len(keys_b))


def baseline_controls(a: Manifest, b: Manifest) -> list[ChangedControl]:
    """Those that keep a baseline session of `a` from standing for one of `b`."""
    return list(_differing(_controls(a), _controls(b), ["session"]))


def grader_in_words(manifest: Manifest) -> str:
    fallback = f"the judge {manifest.judge.agent.spec}" if manifest.judge else "`expect`"
    hooks = ", ".join(manifest.grade_hooks)
    return f"pytest_cbm_grade in {hooks}, else {fallback}" if hooks else fallback


def worded(control: ChangedControl) -> str:
    a, b = ("none" if value is None else str(value) for value in (control.a, control.b))
    too_long = max(len(a), len(b)) > _LONGEST_VALUE
    return f"  {control.name}" if too_long else f"  {control.name}: {a}, and here {b}"

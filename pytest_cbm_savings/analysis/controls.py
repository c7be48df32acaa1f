"""The controls in which two runs differ."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..errors import some
from ..records import Manifest

# They change how long a session takes or whether it fails, but not what it uses or answers.
_FREE = ("jobs", "machine", "request-timeout", "retries")
_OF_THE_BASELINE = (
    *("commit", "repository", "withheld files", "plugin version", "system-prompt", "orientation"),
    *("agent", "model", "client", "endpoint", "tokenizer", "request-options"),
    *("baseline instructions", "baseline tools"),
)
_LONGEST_VALUE = 120


@dataclass(frozen=True)
class Control:
    name: str
    a: object
    b: object


def _controls(manifest: Manifest) -> Iterator[tuple[str, object]]:
    yield "commit", manifest.repository.sha
    yield "replicates", manifest.replicates
    yield "stand-in", manifest.cbm.stand_in
    yield "record", manifest.format
    if manifest.from_csv:
        return
    agent, cbm = manifest.agent, manifest.cbm
    yield from {
        "repository": manifest.repository.name,
        "server": cbm.server or "cbm",
        "server's set-up": cbm.server_set_up,
        "server version" if cbm.server else "CBM version": cbm.version,
        "executable's SHA-256": cbm.executable_sha256,
        "index mode": cbm.mode,
        "cbm-env": cbm.environment,
        "CBM's files in the repository": cbm.repository_config,
        "agent": agent.name,
        "model": agent.model,
        "client": agent.client,
        "endpoint": agent.endpoint,
        "tokenizer": agent.tokenizer,
        "request-options": {key: value for key, value in agent.request_options.items() if key != "model"},
        "prices": (agent.price_source, agent.prices),
        "system-prompt": manifest.system_prompt,
        "orientation": manifest.orientation,
        "grader": manifest.grader,
        "judge's prompt": manifest.judge and manifest.judge.system_prompt,
        "judge-request-options": manifest.judge and manifest.judge.agent.request_options,
        "withheld files": manifest.withheld,
        "aggregation": manifest.aggregation,
        "seed": manifest.seed,
        "jobs": manifest.jobs,
        "machine": ", ".join(manifest.machine.values()),
        "plugin version": manifest.plugin_version,
    }.items()
    yield from ((name.replace("_", "-"), limit) for name, limit in vars(manifest.budget).items())
    for condition, own in manifest.conditions.items():
        yield f"{condition} instructions", own.instructions
        yield f"{condition} tools", [tool.name for tool in own.tools]
        yield from ((f"{condition} schema of {tool.name}", tool) for tool in own.tools)


def _differing(first: Mapping[str, object], second: Mapping[str, object]) -> list[Control]:
    return [
        Control(name, value, second[name])
        for name, value in first.items()
        if second.get(name, value) != value
    ]


def differing_controls(a: Manifest, b: Manifest) -> list[Control]:
    """Of those that both state."""
    found = _differing(dict(_controls(a)), dict(_controls(b)))
    expected, then = ({q.id: (q.expect, q.answer) for q in m.questions if q.question} for m in (a, b))
    if changed := [name for name in expected if then.get(name, expected[name]) != expected[name]]:
        before, after = ({name: side[name] for name in changed} for side in (expected, then))
        found.append(Control(f"expectations of {some(changed)}", before, after))
    return found


def strict_controls(a: Manifest, b: Manifest) -> list[Control]:
    """Those that keep pairs of `a` and of `b` from being one run."""
    found = [control for control in differing_controls(a, b) if control.name not in _FREE]
    first, second = (
        {
            "gates": m.gates,
            "gate-on": m.gate_on,
            "set-up of the graph condition": " ".join(m.departures) or None,
            "judge's client": m.judge and (m.judge.agent.client, m.judge.agent.endpoint),
            **{f"question {q.id}": (q.question, q.dimension, q.target) for q in m.questions},
        }
        for m in (a, b)
    )
    return found + _differing(first, second)


def plan_controls(a: Manifest, b: Manifest) -> Iterator[Control]:
    first, second = ({pair.question_id for pair in m.pairs} for m in (a, b))
    if a.shard != b.shard:
        yield Control("shard", a.shard, b.shard)
    elif first != second:
        yield Control("questions", *(some(sorted(only)) or None for only in (first - second, second - first)))
    elif a.replicates == b.replicates and a.seed == b.seed and a.pairs != b.pairs:
        yield Control("selected pairs", len(a.pairs), len(b.pairs))


def baseline_controls(a: Manifest, b: Manifest) -> list[Control]:
    """Those that keep a baseline session of `a` from standing for one of `b`."""
    schemas = (f"baseline schema of {tool.name}" for tool in b.conditions["baseline"].tools)
    touching = {*_OF_THE_BASELINE, *schemas, *(name.replace("_", "-") for name in vars(b.budget))} - {*_FREE}
    found = [control for control in differing_controls(a, b) if control.name in touching]
    return found + _differing({"prices": a.agent.prices}, {"prices": b.agent.prices})


def worded(control: Control) -> str:
    a, b = ("none" if value is None else str(value) for value in (control.a, control.b))
    return f"  {control.name}" + f": {a}, and here {b}" * (max(len(a), len(b)) <= _LONGEST_VALUE)

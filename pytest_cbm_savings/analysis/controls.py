"""The controls in which two runs differ."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import some
from ..records import Manifest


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
        "CBM version": cbm.version,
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
        yield from ((f"schema of {tool.name}", tool) for tool in own.tools)


def differing_controls(a: Manifest, b: Manifest) -> list[Control]:
    """Of those that both state."""
    first, second = dict(_controls(a)), dict(_controls(b))
    found = [
        Control(name, value, second[name])
        for name, value in first.items()
        if second.get(name, value) != value
    ]
    expected, then = ({q.id: (q.expect, q.answer) for q in m.questions if q.question} for m in (a, b))
    if changed := [name for name in expected if then.get(name, expected[name]) != expected[name]]:
        before, after = ({name: side[name] for name in changed} for side in (expected, then))
        found.append(Control(f"expectations of {some(changed)}", before, after))
    return found

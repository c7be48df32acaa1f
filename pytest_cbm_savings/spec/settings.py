"""Settings: the `[tool.cbm-savings]` table, overridden by the command line."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..records import GRAPH_TOOLS, Budget
from .servers import CBM, Server, chosen_server
from .settings_file import SettingsFile, absolute

BUILTIN = "builtin"
# Each savings gate, with the measure that it is about.
SAVINGS_GATES = {
    "min-token-reduction": "tokens",
    "min-tool-call-reduction": "tool_calls",
    "min-cost-reduction": "cost",
    "min-uncached-cost-reduction": "uncached_cost",
}
PERFORMANCE_GATES = ("max-index-seconds", "max-p95-ms", "max-error-rate", "max-memory-growth")
SYSTEM_PROMPT = (
    "You answer questions about one code repository. Use your tools to check the source; do not answer "
    "from memory. Be concise. Name the symbols that answer the question, and cite each file by its path "
    "from the repository's root, with line numbers where you have them. Say so if you cannot find the answer."
)


@dataclass(frozen=True)
class Settings:
    """Paths are absolute. `places` says where each key was set, for errors that are found later."""

    sha: str
    repo: str
    home: str
    out: str | None = None
    agent: str | None = None
    judge: str | None = None
    judge_request_options: dict[str, Any] = field(default_factory=dict)
    binary: str | None = None
    mode: str = "full"
    replicates: int = 1
    seed: int = 0
    jobs: int = 4
    gates: dict[str, float] = field(default_factory=dict)
    gate_on: str = "estimate"
    aggregation: str = "totals"
    system_prompt: str = SYSTEM_PROMPT
    orientation: str | None = None
    withhold: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    tokenizer: str = "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac"
    request_options: dict[str, Any] = field(default_factory=dict)
    prices: dict[str, dict[str, float]] = field(default_factory=dict)
    cbm_env: dict[str, str | int | float] = field(default_factory=dict)
    index_timeout: float = 7200
    server: Server | None = None
    graph_tools: tuple[str, ...] = GRAPH_TOOLS
    graph_instructions: str | None = None
    graph_file_tools: bool = False
    resume: str | None = None
    reuse_baseline: tuple[str, ...] = ()
    max_run_tokens: int | None = None
    max_run_cost: float | None = None
    stop_early: bool = False
    shard: str | None = None
    latency: bool = False
    workload: str | None = None
    warm_ups: int = 1
    rounds: int = 5
    query_timeout: float = 60
    soak: float = 0
    checkout: str | None = None
    budget: Budget = field(default_factory=Budget)
    places: dict[str, str] = field(default_factory=dict)

    @property
    def writable(self) -> tuple[str, ...]:
        return self.server.writes if self.server else ()


def load_settings(file: SettingsFile | None, options: Mapping[str, Any], cwd: Path) -> Settings:
    """`options` holds what the command line gave, under the table's keys, and `gate` as NAME=VALUE texts."""
    given = {key: value for key, value in options.items() if key != "gate"}
    if tools := given.get("graph-tools"):
        given["graph-tools"] = [name.strip() for names in tools for name in names.split(",")]
    stored = dict(file.values) if file else {}
    if isinstance(stored.get("reuse-baseline"), str):
        stored["reuse-baseline"] = [stored["reuse-baseline"]]
    problems = [f"--cbm-{place[0]}: {text.split(': ', 1)[-1]}" for place, text in _violations(given)]
    if file:
        problems += [f"{file.where(place)}: {text}" for place, text in _violations(stored)]
    if problems:
        raise InputError.listing(problems)

    home = file.directory if file else cwd
    values = _with_absolute_paths(stored, home) | _with_absolute_paths(given, cwd)
    values["gates"] = merge_gates(stored.get("gates", {}), options.get("gate", ()), "--cbm-gate")
    values["withhold"] = (*stored.get("withhold", ()), *given.get("withhold", ()))
    base = cwd if "reuse-baseline" in given else home
    values["reuse-baseline"] = tuple(
        absolute(path, base) for path in values.get("reuse-baseline", ()) if path != "none"
    )
    values["symbols"] = tuple(values.get("symbols", ()))
    places = {key: file.where([key]) for key in stored if file} | {key: f"--cbm-{key}" for key in given}
    values["graph-tools"] = tuple(values.get("graph-tools", GRAPH_TOOLS))
    values["server"] = chosen_server(values.get("server", CBM), places.get("server", ""), file)
    if values["server"] and (misplaced := given.keys() & {"graph-tools", "graph-instructions"}):
        raise InputError(f"--cbm-{min(misplaced)} is for CBM. Another server has this in its own table.")
    if "shard" in values and int(values["shard"].split("/")[0]) > int(values["shard"].split("/")[1]):
        raise InputError(f"{places['shard']}: there is no shard {values['shard']}. Count from 1 to N.")
    arguments = {key.replace("-", "_"): value for key, value in values.items() if key != "servers"}
    budget = Budget(**{f.name: arguments.pop(f.name) for f in fields(Budget) if f.name in arguments})
    return Settings(**{"repo": str(home), **arguments}, home=str(home), budget=budget, places=places)


def read_gates(texts: Iterable[str], option: str, schema: str = "settings") -> dict[str, float]:
    gates: dict[str, float] = {}
    for given in texts:
        name, _, text = (part.strip() for part in given.partition("="))
        try:
            # Quality runs from 0 to 1, so 80% must not be read as 80, or 1% as 1.
            number = float(text if "quality" in name else text.removesuffix("%"))
        except ValueError:
            raise InputError(f"{option}: expected NAME=NUMBER, not {given!r}") from None
        gates[name] = int(number) if number.is_integer() else number
    if gates and (problems := [f"{option}: {text}" for _, text in _violations({"gates": gates}, schema)]):
        raise InputError.listing(problems)
    return gates


def merge_gates(gates: Mapping[str, float], overrides: Iterable[str], option: str) -> dict[str, float]:
    merged = {**gates, **read_gates(overrides, option)}
    for name in SAVINGS_GATES:
        if name in merged and "min-graph-quality" not in merged:
            raise InputError(
                f"The gate {name} needs a quality bar, since wrong answers are cheap. "
                f"Add one, such as {option}=min-graph-quality=0.8."
            )
    return merged


def unmeasured_gates(settings: Settings, *, savings: bool) -> dict[str, str]:
    """The gates on something that is not measured, each with what it needs."""
    latency, soak = settings.latency, bool(settings.soak)
    needs = {
        "max-index-seconds": (latency or savings, "`latency`"),
        "max-p95-ms": (latency or (soak and not settings.checkout), "`latency` or the plugin's own `soak`"),
        "max-error-rate": (latency or soak, "`latency` or `soak`"),
        "max-memory-growth": (soak, "`soak`"),
    }
    found = {name: needs.get(name, (savings, "agent sessions")) for name in settings.gates}
    return {name: needed for name, (measured, needed) in found.items() if not measured}


def _violations(
    values: Mapping[str, Any], schema: str = "settings"
) -> list[tuple[tuple[str | int, ...], str]]:
    from .schema import violations  # jsonschema is slow to import, and `report` seldom needs it

    return list(violations(values, schema))


def _with_absolute_paths(values: Mapping[str, Any], base: Path) -> dict[str, Any]:
    is_path = {
        "repo": True,
        "out": True,
        "resume": True,
        "workload": True,
        "checkout": True,
        "binary": os.sep in values.get("binary", ""),
        "tokenizer": values.get("tokenizer", "").endswith(".json"),
    }
    return {key: absolute(value, base) if is_path.get(key) else value for key, value in values.items()}

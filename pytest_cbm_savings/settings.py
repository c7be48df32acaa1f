"""Every setting, declared once. The options, the schema, the manifest's controls and the reference follow.

Every pytest run loads this, so it imports nothing of ours.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, TypeVar

T = TypeVar("T")
Schema = dict[str, Any]
# What a change of the setting's value rules out. Each level also does what the later ones do.
#   session: reusing a baseline.
#   run: resuming, combining shards and joining as a worker.
#   shown: nothing, but `compare` names it.
# `verdict` is like `run`, except that `compare` has no use for it. A setting that is `observed` is a control
# by what it brings about, such as the model or the tools, which the manifest records in its place.
Control = Literal["session", "run", "shown", "verdict", "observed"]

BUILTIN = "builtin"
CBM = "cbm"
SYSTEM_PROMPT = (
    "You answer questions about one code repository. Use your tools to check the source; do not answer "
    "from memory. Be concise. Name the symbols that answer the question, and cite each file by its path "
    "from the repository's root, with line numbers where you have them. Say so if you cannot find the answer."
)


class Setting(NamedTuple):
    """`option` is the placeholder of its value on the command line, if it has an option."""

    schema: Schema
    help: str
    control: Control | None
    option: str | None
    is_path: bool
    default: object


def setting(
    default: T,
    schema: Schema,
    help: str,
    *,
    control: Control | None,
    option: str | None = None,
    is_path: bool = False,
) -> T:
    """`control` has no default, so that nobody adds a setting without deciding on it."""
    metadata = {"setting": Setting(schema, help, control, option, is_path, default)}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)  # type: ignore[return-value]
    return field(default=default, metadata=metadata)


def _whole(minimum: int, maximum: int | None = None) -> Schema:
    bounds = {"minimum": minimum} if maximum is None else {"minimum": minimum, "maximum": maximum}
    return {"type": "integer", **bounds}


def _text(pattern: str, description: str) -> Schema:
    return {"type": "string", "pattern": pattern, "description": description}


def _table(properties: Schema, *required: str) -> Schema:
    return {
        "type": "object",
        "additionalProperties": False,
        "required": [*required],
        "properties": properties,
    }


_FLAG = ""
_BOOLEAN = {"type": "boolean"}
_TEXT = {"type": "string", "minLength": 1}
_WORDS = {"type": "array", "minItems": 1, "items": _TEXT}
_SECONDS = {"type": "number", "exclusiveMinimum": 0, "maximum": 604_800}
_RATE = {"type": "number", "minimum": 0, "maximum": 1_000_000}
_AGENTS = (
    r"(openai|openai-responses|anthropic):\S+|(claude-code|codex|opencode|gemini)(:[^\s-]\S*)?|custom(:\S.*)?"
)
_AGENTS_IN_WORDS = (
    "claude-code, codex, opencode, gemini or custom, each with an optional :MODEL, or openai:MODEL, "
    "openai-responses:MODEL, anthropic:MODEL"
)
_REQUEST_OPTIONS = {
    "type": "object",
    "propertyNames": _text(
        "^(?!(model|messages|tools|system|stream|n|max_tokens|max_completion_tokens|input|instructions"
        "|max_output_tokens|previous_response_id|conversation|background)$)",
        "a field that the loop does not set itself (for an output limit, use max-output-tokens)",
    ),
}
_CBM_VARIABLES = [
    "CBM_WORKERS",
    "CBM_MEM_BUDGET_MB",
    "CBM_MAX_FILE_BYTES",
    "CBM_SEMANTIC_ENABLED",
    "CBM_SEMANTIC_THRESHOLD",
    "CBM_DISABLE_LSP_CROSS",
    "CBM_INDEX_SINGLE_THREAD",
    "CBM_INDEX_WORKER_TIMEOUT_S",
]
_PRICES = _table(
    {"input": _RATE, "output": _RATE, "cache-read": _RATE, "cache-write": _RATE}, "input", "output"
)
_SERVER = _table(
    {
        "command": _WORDS,
        "index": _WORDS,
        "tools": {**_WORDS, "uniqueItems": True},
        "instructions": _TEXT,
        "check": _table({"tool": _TEXT, "arguments": {"type": "object"}, "finds": _TEXT}, "tool", "finds"),
        "writes": _WORDS,
        "env": {"type": "object", "additionalProperties": {"type": "string"}},
        "pass-env": _WORDS,
    },
    "command",
)


@dataclass(frozen=True, kw_only=True)
class SetUp:
    """What a condition is given. At the top level, these keys are the defaults of every condition."""

    name: str = "graph"
    binary: str | None = setting(
        None,
        _TEXT,
        "The CBM executable, if not the one on PATH, or `builtin` for the stand-in",
        control="observed",
        option="PATH",
    )
    mode: str = setting(
        "full", {"enum": ["full", "moderate", "fast"]}, "CBM's index mode", control="run", option="MODE"
    )
    cbm_env: Mapping[str, str] = setting(
        {},
        {
            "type": "object",
            "propertyNames": {"enum": _CBM_VARIABLES},
            "additionalProperties": {"type": ["string", "number"]},
        },
        f"CBM's tuning variables, which are otherwise not inherited: {', '.join(_CBM_VARIABLES)}",
        control="run",
    )
    server: str = setting(
        CBM,
        _TEXT,
        "The MCP server of this `servers` table, in CBM's place",
        control="observed",
        option="NAME",
    )
    graph_tools: tuple[str, ...] = setting(
        (),
        _WORDS,
        "Any of CBM's read-only tools, in place of the method's six",
        control="observed",
        option="TOOL",
    )
    graph_instructions: str | None = setting(
        None,
        _TEXT,
        "Your own instructions on the graph's tools; {project} and {root} are filled in",
        control="observed",
        option="TEXT",
    )
    graph_file_tools: bool = setting(
        False, _BOOLEAN, "Give it the baseline's file tools too", control="observed", option=_FLAG
    )
    # Where each key was set, for errors that are found later.
    places: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Budget:
    """The limits of one agent session, the same in every condition."""

    max_turns: int = setting(200, _whole(1), "Model requests", control="session")
    max_tokens: int = setting(
        20_000_000,
        _whole(1),
        "Input plus output over all requests. It needs a provider that reports usage",
        control="session",
    )
    max_tool_output_chars: int = setting(
        100_000, _whole(200), "A longer tool result is cut, and says so", control="session"
    )
    max_output_tokens: int | None = setting(
        None,
        _whole(1),
        "Output of one request. Unset, it is the server's limit, or 16,000 for Anthropic",
        control="session",
    )
    context_limit: int | None = setting(
        None, _whole(1), "Input of one request. Unset, it is the model's limit", control="session"
    )
    session_timeout: float = setting(
        1800,
        _SECONDS,
        "Seconds, not counting failed or stalled requests and the waits between them",
        control="session",
    )
    request_timeout: float = setting(
        600, _SECONDS, "Seconds for one model request or one call to CBM", control="shown"
    )
    retries: int = setting(6, _whole(0, 100), "Further tries of one model request", control="shown")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Settings:
    """Paths are absolute. `home` is the directory of the settings file, or else the current one."""

    sha: str = setting(
        "",
        _TEXT,
        "The commit to measure. Without it, pytest skips the questions",
        control="observed",
        option="REV",
    )
    repo: str = setting(
        "",
        _TEXT,
        "Any directory of the repository, if that is not the one with the settings",
        control="observed",
        option="PATH",
        is_path=True,
    )
    out: str | None = setting(
        None,
        _TEXT,
        "The run directory, new or empty. Unset, it is made under .cbm-savings/",
        control=None,
        option="DIR",
        is_path=True,
    )
    agent: str | None = setting(
        None,
        _text(f"^(probe|{_AGENTS})$", f"{_AGENTS_IN_WORDS} or probe"),
        f"Who answers: {_AGENTS_IN_WORDS} or probe",
        control="observed",
        option="AGENT",
    )
    judge: str | None = setting(
        None,
        _text(f"^(none|{_AGENTS})$", f"{_AGENTS_IN_WORDS} or none"),
        "The model or client that grades, blind. It is named as an agent is",
        control="observed",
        option="AGENT",
    )
    profile: str = setting(
        "method",
        {"enum": ["method", "installed"]},
        "`method` compares the graph alone with files alone. `installed` compares a stock coding agent with "
        "the same one after CBM's installer",
        control="session",
        option="PROFILE",
    )
    replicates: int = setting(
        1, _whole(1, 10_000), "How often each question is asked", control="run", option="N"
    )
    seed: int = setting(
        0, {"type": "integer"}, "Decides the order in which the conditions answer", control="run", option="N"
    )
    jobs: int = setting(
        4,
        _whole(1, 60),
        "Sessions to run at once. One CBM daemon takes 64 clients",
        control="shown",
        option="N",
    )
    # Its schema comes from the table of gates.
    gates: Mapping[str, float] = setting(
        {},
        {"type": "object"},
        "Fail unless this holds, as in min-graph-quality=0.8. The option overrides by name",
        control="verdict",
        option="NAME=VALUE",
    )
    gate_on: str = setting(
        "estimate",
        {"enum": ["estimate", "bound"]},
        "Hold gates to the `estimate`, or to the unfavourable `bound` of its 95% interval",
        control="verdict",
        option="WHAT",
    )
    aggregation: str = setting(
        "totals",
        {"enum": ["totals", "median"]},
        "The ratio of `totals`, or the `median` of the pairs' ratios",
        control="run",
        option="HOW",
    )
    system_prompt: str = setting(
        SYSTEM_PROMPT, _TEXT, "The part of the prompt that all conditions share", control="session"
    )
    orientation: str | None = setting(
        None,
        _TEXT,
        "A prompt to send before each question. It adds the `answering` window",
        control="session",
        option="TEXT",
    )
    withhold: tuple[str, ...] = setting(
        (),
        {"type": "array", "items": _TEXT},
        "More files to keep out of the worktrees. The option adds to the table",
        control="observed",
        option="GLOB",
    )
    request_options: Mapping[str, Any] = setting(
        {},
        _REQUEST_OPTIONS,
        "More fields for every model request, such as { temperature = 0 }",
        control="observed",
    )
    judge_request_options: Mapping[str, Any] = setting(
        {}, _REQUEST_OPTIONS, "The same, for the judge", control="observed"
    )
    prices: dict[str, dict[str, float]] = setting(
        {},
        {"type": "object", "additionalProperties": _PRICES},
        "Your own prices by model, in US dollars for a million tokens",
        control="observed",
    )
    tokenizer: str = setting(
        "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac",
        _TEXT,
        "The probe's: NAME[@REVISION] on Hugging Face, or the path of a tokenizer.json",
        control="observed",
    )
    symbols: tuple[str, ...] = setting(
        (),
        {"type": "array", "maxItems": 100, "items": _text(r"^(.+::)?\w+$", "NAME or PATH::NAME")},
        "What the preflight looks up, as NAME or PATH::NAME. Unset, it is chosen from the source",
        control=None,
    )
    index_timeout: float = setting(7200, _SECONDS, "Seconds for one index call", control=None)
    servers: Mapping[str, dict[str, Any]] = setting(
        {},
        {
            "type": "object",
            "propertyNames": _text(
                r"^(?!cbm$)[A-Za-z0-9][\w-]*$", "a name of letters, digits and hyphens, other than cbm"
            ),
            "additionalProperties": _SERVER,
        },
        "Other MCP servers, which `server` can name",
        control="observed",
    )

    resume: str | None = setting(
        None, _TEXT, "Run only what this run directory lacks", control=None, option="DIR", is_path=True
    )
    reuse_baseline: tuple[str, ...] = setting(
        (), _WORDS, "Take baseline sessions from these earlier runs", control=None, option="DIR"
    )
    max_run_tokens: int | None = setting(
        None, _whole(1), "Start no session once the run has used this many tokens", control=None, option="N"
    )
    max_run_cost: float | None = setting(
        None,
        {"type": "number", "exclusiveMinimum": 0},
        "Start no session once the run has cost this much, as billed",
        control=None,
        option="DOLLARS",
    )
    stop_early: bool = setting(
        False,
        _BOOLEAN,
        "Stop as soon as no remaining result could pass a quality gate",
        control=None,
        option=_FLAG,
    )
    until_settled: bool = setting(
        False,
        _BOOLEAN,
        "Look at the results at fixed points, and stop once the direction and every gate are decided",
        control="run",
        option=_FLAG,
    )
    shard: str | None = setting(
        None,
        _text("^[1-9][0-9]{0,3}/[1-9][0-9]{0,3}$", "K/N, as in 2/3"),
        "Run the Kth of N parts, and leave the gates to `cbm-savings report` on all of them",
        control="observed",
        option="K/N",
    )

    latency: bool = setting(
        False,
        _BOOLEAN,
        "Also time CBM's index runs and queries, before any agent session",
        control=None,
        option=_FLAG,
    )
    workload: str | None = setting(
        None,
        _TEXT,
        "The queries to time: JSON Lines, or an earlier run. Unset, they are drawn from the source",
        control=None,
        option="PATH",
        is_path=True,
    )
    rounds: int = setting(5, _whole(1, 10_000), "Warm rounds over the workload", control=None, option="N")
    warm_ups: int = setting(1, _whole(0, 1000), "Rounds between the cold one and the warm ones", control=None)
    query_timeout: float = setting(60, _SECONDS, "Seconds for one timed query", control=None)
    soak: float = setting(
        0,
        {"type": "number", "minimum": 0, "maximum": 1440},
        "Also soak CBM for this many minutes in each of two legs",
        control=None,
        option="MINUTES",
    )
    checkout: str | None = setting(
        None,
        _TEXT,
        "Soak with scripts/soak-legs.sh of this source checkout of CBM",
        control=None,
        option="PATH",
        is_path=True,
    )

    home: str = ""
    budget: Budget = field(default_factory=Budget)
    conditions: tuple[SetUp, ...] = (SetUp(),)
    # Where each key was set, for errors that are found later.
    places: Mapping[str, str] = field(default_factory=dict)

    @property
    def primary(self) -> SetUp:
        return self.conditions[0]

    @property
    def by_median(self) -> bool:
        return self.aggregation == "median"

    @property
    def on_bound(self) -> bool:
        return self.gate_on == "bound"


def declared_in(group: Any) -> dict[str, Setting]:
    """The settings of one of the classes above, by key."""
    return {f.name.replace("_", "-"): f.metadata["setting"] for f in fields(group) if f.metadata}


def arguments_for(group: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the values that belong to one of the classes above, as its constructor takes them."""
    return {
        key.replace("-", "_"): tuple(values[key]) if isinstance(values[key], list) else values[key]
        for key in declared_in(group)
        if key in values
    }


def settings_of(values: Mapping[str, Any], **more: Any) -> Settings:
    """A key that is absent has its default, as a newer control has in an older run."""
    return Settings(**arguments_for(Settings, values), budget=Budget(**arguments_for(Budget, values)), **more)


def controls_in(*groups: Settings | Budget | SetUp) -> dict[str, Any]:
    """What a manifest records of them, as JSON has it."""
    found = {}
    for group in groups:
        for key, declared in declared_in(group).items():
            if declared.control not in (None, "observed"):
                value = getattr(group, key.replace("-", "_"))
                found[key] = list(value) if isinstance(value, tuple) else value
    return found


SETTINGS = declared_in(Settings) | declared_in(SetUp) | declared_in(Budget)

"""Where settings come from: the options, and the nearest table. Every pytest run loads this."""

import os
from pathlib import Path
from typing import Any

from . import SETTINGS_TABLE

OPTIONS = {
    "sha": ("REV", str, "the commit to measure; without it, questions are skipped"),
    "repo": ("PATH", str, "the repository (default: the one that holds the settings, else the current one)"),
    "agent": (
        "AGENT",
        str,
        "claude-code, codex, opencode, gemini, openai, openai-responses, anthropic, custom [:MODEL]; probe",
    ),
    "judge": ("AGENT", str, "grade with this model or client, blind; named as an agent is"),
    "binary": ("PATH", str, "the CBM executable (default: found on PATH), or 'builtin' for the stand-in"),
    "mode": ("MODE", str, "CBM's index mode: full (default), moderate or fast"),
    "replicates": ("N", int, "pairs for each question (default: 1)"),
    "seed": ("N", int, "decides which condition goes first in each pair (default: 0)"),
    "jobs": ("N", int, "pairs to run at once (default: 4)"),
    "orientation": ("TEXT", str, "a prompt to send before each question; adds the answering window"),
    "out": ("DIR", str, "the run directory, new or empty (default: under .cbm-savings/)"),
    "gate": ("NAME=VALUE", list, "fail unless this holds, as in min-graph-quality=0.8; may be repeated"),
    "gate-on": ("WHAT", str, "hold gates to the estimate (default), or to its unfavourable 95%% bound"),
    "aggregation": (
        "HOW",
        str,
        "totals (default) for the ratio of totals, or median for that of pair ratios",
    ),
    "withhold": ("GLOB", list, "keep these files out of both worktrees; may be repeated"),
    "server": ("NAME", str, "measure the MCP server of this `servers` table in CBM's place (default: cbm)"),
    "graph-tools": ("TOOL", list, "give the graph condition only these of CBM's tools; may be repeated"),
    "graph-instructions": ("TEXT", str, "the graph condition's instructions; {project} is filled in"),
    "graph-file-tools": ("", bool, "give the graph condition the baseline's file tools too"),
    "resume": ("DIR", str, "run only what this run directory lacks"),
    "reuse-baseline": ("DIR", list, "take baseline sessions from this earlier run; may be repeated"),
    "max-run-tokens": ("N", int, "start no session once the run has used this many tokens"),
    "max-run-cost": ("DOLLARS", float, "start no session once the run has cost this much"),
    "stop-early": ("", bool, "stop as soon as no remaining result could pass a quality gate"),
    "shard": ("K/N", str, "run the Kth of N parts, and leave the gates to `cbm-savings report A B C`"),
    "latency": ("", bool, "also time CBM's index runs and queries, before any agent session"),
    "workload": (
        "PATH",
        str,
        "the queries to time: JSON Lines, or an earlier run (default: from the source)",
    ),
    "rounds": ("N", int, "warm rounds over the workload (default: 5)"),
    "soak": ("MINUTES", float, "also soak CBM for this long in each of two legs"),
    "checkout": ("PATH", str, "soak with scripts/soak-legs.sh of this CBM source checkout"),
}

# With these, pytest needs nothing that the repository's own tests do.
WITHOUT_CONFIGURATION = ("-c", os.devnull, "--rootdir=.", "--noconftest")


def argparse_keywords(name: str) -> dict[str, Any]:
    metavar, kind, text = OPTIONS[name]
    if kind is bool:
        return {"action": "store_const", "const": True, "help": text}
    return {"metavar": metavar, "help": text} | ({"action": "append"} if kind is list else {"type": kind})


def as_arguments(options: dict[str, Any]) -> list[str]:
    """As pytest takes them."""
    listed = {name: value if isinstance(value, list) else [value] for name, value in options.items()}
    return [f"--cbm-{name}" + f"={each}" * (each is not True) for name in listed for each in listed[name]]


def find_pyproject(start: Path) -> Path | None:
    """The nearest `pyproject.toml` that has our table, looking up as far as the top of the repository."""
    for directory in (start, *start.parents):
        candidate = directory / "pyproject.toml"
        if candidate.is_file():
            lines = candidate.read_bytes().lower().replace(b"_", b"-").splitlines()
            if any(_opens_table(line) for line in lines if SETTINGS_TABLE.encode() in line):
                return candidate
        if (directory / ".git").exists():
            break
    return None


def _opens_table(line: bytes) -> bool:
    # Misspelt tables count too, so that they are reported and their gates are not silently dropped.
    name = line.translate(None, b"\xef\xbb\xbf \t\"'").removeprefix(b"[").removeprefix(b"tool.")
    opens = line.lstrip(b"\xef\xbb\xbf \t").startswith((b"[tool", b"tool.", SETTINGS_TABLE.encode()))
    return opens and name.removeprefix(b"pytest-").startswith(SETTINGS_TABLE.encode())

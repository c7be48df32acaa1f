"""Turns the records of formats 1 and 2 into today's, as they are read. Nothing else knows of old formats.

Each record is known by its own keys, since `grade` adds new records to an old directory.
"""

import re
from collections.abc import Callable
from typing import Any

from ..records import ColdIndex, Ending, Grading, Manifest, Trial

Record = dict[str, Any]
_AGGREGATIONS = {"ratio of totals": "totals", "median of pair ratios": "median"}
_AS_THEY_WERE = (
    *("format", "format_version", "plugin_version", "created", "repository", "withheld", "machine", "agent"),
    *("questions", "not_applicable", "picked_by_outcome", "elsewhere", "shard", "judge", "reuses_baselines"),
    *("command", "started_in"),
)


def _manifest(old: Record) -> Record:
    if "controls" in old:
        return old
    baseline = old["conditions"]["baseline"]
    return {
        **{key: old[key] for key in _AS_THEY_WERE if key in old},
        "id": old.get("id") or old["created"],
        "controls": {
            **{key: old[key] for key in ("replicates", "seed", "jobs", "gates", "orientation")},
            **{key.replace("_", "-"): limit for key, limit in old["budget"].items()},
            "system-prompt": old["system_prompt"],
            "gate-on": old.get("gate_on", "estimate"),
            "aggregation": _AGGREGATIONS[old["aggregation"]],
        },
        "trials": old["pairs"],
        "subset": _subset(old["subset"] or ""),
        "grade_hooks": _grade_hooks(old["grader"]),
        "baseline": {
            **baseline,
            "name": "baseline",
            "file_tools": [tool["name"] for tool in baseline["tools"]],
        },
        "conditions": [_graph_condition(old)],
    }


def _graph_condition(old: Record) -> Record:
    cbm = old["cbm"]
    external = cbm.get("server")
    departures = " ".join(old.get("departures", ()))
    set_up = {**cbm["server_set_up"], "check": "`check` call" in departures} if external else {}
    return {
        **old["conditions"]["graph"],
        "name": "graph",
        "own_instructions": "instructions of your own" in departures,
        "controls": {} if external else {"mode": cbm["mode"], "cbm-env": cbm["environment"]},
        "server": {
            "kind": "external" if external else "stand-in" if cbm["stand_in"] else "cbm",
            "name": external,
            "version": cbm["version"],
            "set_up": set_up,
            "repository_config": cbm["repository_config"],
            "project": cbm["project"],
            "coverage": {"symbols": cbm["symbols"], "skipped_files": cbm["skipped_files"]},
        },
    }


def _subset(text: str) -> Record:
    subset: Record = {"paths": [], "ignored": [], "skipped_modules": []}
    for reason in filter(None, text.split("; ")):
        if counts := re.fullmatch(r"(\d+) of (\d+) pairs deselected", reason):
            subset |= {"deselected": int(counts[1]), "collected": int(counts[2])}
        elif count := re.fullmatch(r"(\d+) skipped by marks", reason):
            subset["skipped_by_marks"] = int(count[1])
        elif reason.endswith(" was skipped"):
            subset["skipped_modules"].append(reason.removesuffix(" was skipped"))
        elif reason.startswith("without "):
            subset["ignored"].append(reason.removeprefix("without "))
        else:
            subset["paths"].append(reason.removeprefix("only "))
    return subset


def _grade_hooks(grader: str) -> list[str]:
    places = re.fullmatch(r"pytest_cbm_grade in (.*), else .*", grader)
    return places[1].split(", ") if places else []


def _trial(old: Record) -> Record:
    if "exclusions" in old:
        return old
    sessions = {name: _session(session) for name, session in old["sessions"].items()}
    if old["refresh_seconds"] is not None and "graph" in sessions:
        refresh = {"seconds": old["refresh_seconds"], "index_class": old.get("refresh_class", "unknown")}
        sessions["graph"] = {**sessions["graph"], "refresh": refresh}
    return {
        **old,
        "sessions": sessions,
        "exclusions": [old["excluded"]] if old["excluded"] else [],
        "judgements": {"graph": old["judgement"]} if old.get("judgement") else {},
    }


def _session(old: Record) -> Record:
    """`expect` had only keywords. Format 1 does not say who graded."""
    if old.get("graded_by") in ("expect", None) and old["outcome"] == "answered":
        return {**old, "grade": {**old["grade"], "method": "keywords"}}
    return old


def _ending(old: Record) -> Record:
    if "stop" in old:
        return old
    return {"stop": {"reason": old["cut_short"]} if old["cut_short"] else None, "skipped": old["skipped"]}


def _grading(old: Record) -> Record:
    return old if "grade_hooks" in old else {**old, "grade_hooks": _grade_hooks(old["grader"])}


def _cold_index(old: Record) -> Record:
    return {"conditions": ["graph"], **old}


_STEPS: dict[object, Callable[[Record], Record]] = {
    Manifest: _manifest,
    Trial: _trial,
    Ending: _ending,
    Grading: _grading,
    ColdIndex: _cold_index,
}


def upgraded(value: Any, kind: object) -> Any:
    """It raises a `ValueError` for a record that is of no format."""
    try:
        return _STEPS[kind](value) if kind in _STEPS else value
    except KeyError as error:
        raise ValueError(f"it lacks {error}") from error
    except (AttributeError, TypeError) as error:
        raise ValueError(f"a field is of the wrong type: {error}") from error

"""Reads the settings: those of the file, overridden by the command line."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..settings import CBM, SETTINGS, Settings, SetUp, arguments_for, declared_in, settings_of
from .gates import RUN_GATES, merge_gates, schema_of
from .schema import violations
from .settings_file import SettingsFile, absolute

MAX_CONDITIONS = 20
_FOR_CBM_ALONE = ("graph-tools", "graph-instructions")

_CONDITIONS = {
    "type": "object",
    "minProperties": 1,
    "maxProperties": MAX_CONDITIONS,
    "propertyNames": {
        # The judge's transcripts lie beside those of the conditions.
        "pattern": "^(?!baseline$|judge($|-))[a-z0-9][a-z0-9_-]{0,39}$",
        "description": "a name of small letters, digits and hyphens, other than baseline and judge",
    },
    "additionalProperties": {
        "type": "object",
        "additionalProperties": False,
        "properties": {key: found.schema for key, found in declared_in(SetUp).items()},
    },
}
SETTINGS_SCHEMA = {
    "title": "The settings of pytest-cbm-savings",
    "type": "object",
    "additionalProperties": False,
    "properties": {
        **{key: found.schema for key, found in SETTINGS.items()},
        "gates": schema_of(RUN_GATES),
        "conditions": _CONDITIONS,
    },
}


def load_settings(file: SettingsFile | None, options: Mapping[str, Any], cwd: Path) -> Settings:
    """`options` holds what the command line gave, under the file's keys, and `gate` as NAME=VALUE texts."""
    given = {key: value for key, value in options.items() if key != "gate"}
    if tools := given.get("graph-tools"):
        given["graph-tools"] = [name.strip() for names in tools for name in names.split(",")]
    stored = dict(file.values) if file else {}
    if isinstance(stored.get("reuse-baseline"), str):
        stored["reuse-baseline"] = [stored["reuse-baseline"]]
    problems = [
        f"--cbm-{place[0]}: {text.split(': ', 1)[-1]}" for place, text in violations(given, SETTINGS_SCHEMA)
    ]
    if file:
        problems += [f"{file.where(place)}: {text}" for place, text in violations(stored, SETTINGS_SCHEMA)]
    if problems:
        raise InputError.listing(problems)

    home = file.directory if file else cwd
    values = {"repo": str(home)} | _with_absolute_paths(stored, home) | _with_absolute_paths(given, cwd)
    values["gates"] = merge_gates(stored.get("gates", {}), options.get("gate", ()), "--cbm-gate")
    values["withhold"] = [*stored.get("withhold", ()), *given.get("withhold", ())]
    places = _places(file, stored) | {key: f"--cbm-{key}" for key in given}
    if file:
        places |= {f"servers.{name}": file.where(["servers", name]) for name in stored.get("servers", ())}
    if "shard" in values:
        number, count = map(int, values["shard"].split("/"))
        if number > count:
            raise InputError(f"{places['shard']}: there is no shard {values['shard']}. Count from 1 to N.")
    conditions = tuple(_conditions(file, values, places, home))
    for key in _FOR_CBM_ALONE:
        if key in given and all(condition.server != CBM for condition in conditions):
            raise InputError(f"--cbm-{key} is for CBM. Another server has this in its own table.")
    return settings_of(values, home=str(home), conditions=conditions, places=places)


def _places(file: SettingsFile | None, table: Mapping[str, Any], *within: str) -> dict[str, str]:
    return {key: file.where([*within, key]) for key in table} if file else {}


def _conditions(
    file: SettingsFile | None, shared: Mapping[str, Any], shared_places: Mapping[str, str], home: Path
) -> Iterator[SetUp]:
    """A condition's own keys come before the options, which would otherwise make all conditions alike."""
    for name, own in shared.get("conditions", {SetUp.name: {}}).items():
        places = {**shared_places, **_places(file, own, "conditions", name)}
        values = {**shared, **_with_absolute_paths(own, home)}
        values["cbm-env"] = {variable: str(value) for variable, value in values.get("cbm-env", {}).items()}
        set_up = SetUp(name=name, places=places, **arguments_for(SetUp, values))
        if set_up.server != CBM:
            servers = shared.get("servers", {})
            if set_up.server not in servers:
                known = ", ".join([CBM, *servers])
                raise InputError(
                    f"{places['server']}: there is no table servers.{set_up.server}. Known: {known}."
                )
            for key in own.keys() & {"binary", "mode", "cbm-env", *_FOR_CBM_ALONE}:
                raise InputError(f"{places[key]}: {key} is for CBM. Set {set_up.server} up in its own table.")
        yield set_up


def _with_absolute_paths(values: Mapping[str, Any], base: Path) -> dict[str, Any]:
    def resolved(key: str, value: Any) -> object:
        if key == "reuse-baseline":
            return [absolute(path, base) for path in value if path != "none"]
        names_a_file = (key == "binary" and os.sep in value) or (
            key == "tokenizer" and value.endswith(".json")
        )
        return absolute(value, base) if names_a_file or (key in SETTINGS and SETTINGS[key].is_path) else value

    return {key: resolved(key, value) for key, value in values.items()}

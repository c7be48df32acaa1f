"""Checks a value against one of our JSON Schemas, and words what is wrong."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from reprlib import Repr
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

Place = tuple[str | int, ...]

_TYPES = {"object": "a mapping", "array": "a list", "string": "text", "integer": "a whole number"}
_repr = Repr()
_repr.maxstring = 60

# NaN passes every bound, and 3.0 is no use as a count.
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine_many(
        {
            "integer": lambda _, value: type(value) is int,
            "number": lambda _, value: type(value) is int or (type(value) is float and math.isfinite(value)),
        }
    ),
)


def _read(file: str) -> Any:
    """A schema, with each reference to another file replaced by that file's schema."""

    def resolved(part: dict[str, Any]) -> Any:
        return _read(part["$ref"]) if str(part.get("$ref")).endswith(".json") else part

    schema = json.loads(files(__package__).joinpath("schemas", file).read_bytes(), object_hook=resolved)
    # jsonschema would check a part that names its dialect without our stricter types.
    del schema["$schema"]
    return schema


@cache
def _named(name: str) -> Any:
    return _Validator(_read(f"{name}.json"))


def violations(value: object, schema: str | Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
    """Each place in the value that breaks the schema, with a sentence about it. A schema may be named."""
    validator = _named(schema) if isinstance(schema, str) else _Validator(schema)
    for error in validator.iter_errors(value):
        place: Place = tuple(error.absolute_path)
        if error.validator == "additionalProperties":
            known = error.schema["properties"]
            for key in error.instance:
                if key not in known:
                    yield (*place, key), unknown("key", key, known)
        else:
            name = ".".join(part for part in place if isinstance(part, str))
            yield place, f"{name}: {_complaint(error)}" if name else _complaint(error)


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name, list(known), n=1)
    advice = f"Did you mean {close[0]!r}?" if close else f"Known: {', '.join(known)}."
    return f"unknown {kind} {_repr.repr(name)}. {advice}"


def _complaint(error: ValidationError) -> str:
    shown, rule, schema = _repr.repr(error.instance), error.validator_value, error.schema
    assert isinstance(schema, dict)
    match error.validator:
        case "type":
            return f"must be {_TYPES.get(str(rule), f'a {rule}')}, not {shown}"
        case "enum":
            return f"must be one of {', '.join(schema['enum'])}, not {shown}"
        case "pattern":
            return f"must be {schema['description']}, not {shown}"
        case "minLength" | "minItems" | "minProperties":
            return "must not be empty"
        case "maxLength" | "maxItems" | "maxProperties":
            return f"is longer than the limit of {rule}"
    return error.message

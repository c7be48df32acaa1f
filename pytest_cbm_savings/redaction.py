"""Keeps keys out of everything that is written or printed."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast
from urllib.parse import quote, unquote

T = TypeVar("T")
REDACTED = "[redacted]"
_SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD)$", re.IGNORECASE)
# Shorter values are placeholders such as "none", and replacing them would garble ordinary text.
_SHORTEST_SECRET = 8
_SHORTEST_KEY_IN_A_PATH = 16
_LONGEST_EXCERPT = 2000
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_ADDRESS = re.compile(r"\w[\w+.-]*://(?:(?P<user>[^/:]*)(?::(?P<password>[^/]*))?@)?[^/?]*(?P<rest>.*)")


def is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def reads_as_words(text: str) -> bool:
    """Whether a person could have made it up, as `postgres` or `dev_password1`. A generated key does not."""
    syllables = _SYLLABLE.findall(text)
    return sum(map(str.isdigit, text)) <= 3 and len(text) >= 3 * len(syllables)


def _is_key_in_path(segment: str) -> bool:
    return len(segment) >= _SHORTEST_KEY_IN_A_PATH and not reads_as_words(segment)


def public_url(url: str) -> str:
    """A URL or scp-style address without its user, password, query and any key in its path."""
    bare = re.sub(r"^(\w[\w+.-]*://)?[^/]*@", r"\1", url).split("?")[0]
    segments = bare.split("/")
    scheme_and_host, path = segments[:3], segments[3:]
    return "/".join([*scheme_and_host, *(REDACTED if _is_key_in_path(part) else part for part in path)])


def encodable(text: str) -> str:
    """Text without lone surrogates, which models and file names produce and UTF-8 cannot hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _secrets_in_address(name: str, value: str) -> Iterator[str]:
    if not (address := _ADDRESS.fullmatch(value.strip())):
        return
    if address["password"]:
        yield address["password"]
    if not name.endswith("_BASE_URL"):
        return
    if address["user"] and not address["password"]:
        yield address["user"]
    path, _, query = address["rest"].partition("?")
    yield from filter(_is_key_in_path, path.split("/"))
    for parameter in query.split("&"):
        key, _, given = parameter.partition("=")
        if is_secret(key) or _is_key_in_path(given):
            yield given


def secrets_in(environment: Mapping[str, str]) -> list[str]:
    named = [value.strip() for name, value in environment.items() if is_secret(name)]
    in_addresses = [found for item in environment.items() for found in _secrets_in_address(*item)]
    return [*named, *in_addresses, *map(unquote, in_addresses)]


class Redactor:
    """Replaces secrets in text and in records: by default the environment's, as they are now."""

    def __init__(self, secrets: Iterable[str] | None = None) -> None:
        given = secrets_in(os.environ) if secrets is None else secrets
        long_enough = {secret for secret in given if len(secret) >= _SHORTEST_SECRET}
        in_urls = {quote(secret, safe="", errors="replace") for secret in long_enough}
        self._secrets = sorted(long_enough | in_urls, key=len, reverse=True)

    def sparing(self, is_public: Callable[[str], bool]) -> "Redactor":
        """This redactor, without the values that are no secret from the reader."""
        return Redactor(secret for secret in self._secrets if not is_public(unquote(secret)))

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
        return encodable(text)

    def excerpt(self, text: str) -> str:
        """The start of an error's text. It is cut last, so that no part of a key is left at its end."""
        return self.text(text)[:_LONGEST_EXCERPT]

    def record(self, record: T) -> T:
        """A copy of a dataclass or a JSON value, with all its text redacted. Other objects become text."""
        return cast("T", self._copy(record))

    value = record

    def _copy(self, value: Any) -> object:
        if value is None or isinstance(value, (int, float)):
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, Mapping):
            return {self.text(str(key)): self._copy(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._copy(item) for item in value]
        if isinstance(value, tuple):
            return tuple(self._copy(item) for item in value)
        if is_dataclass(value) and type(value).__module__.startswith(f"{__package__}."):
            copies = {field.name: self._copy(getattr(value, field.name)) for field in fields(value)}
            return replace(cast("Any", value), **copies)
        return self.text(str(value))

    def json_line(self, value: object) -> str:
        return json.dumps(self.record(value)) + "\n"

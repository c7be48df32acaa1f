"""Keeps keys out of everything that is written or printed."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

_SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD)$", re.IGNORECASE)
# Shorter values are placeholders such as "none", and replacing them would garble ordinary text.
_SHORTEST_SECRET = 8


def is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def public_url(url: str) -> str:
    """A URL or scp-style address without its user, password and query."""
    return re.sub(r"^(\w[\w+.-]*://)?[^/]*@", r"\1", url).split("?")[0]


def encodable(text: str) -> str:
    """Text without lone surrogates, which models and file names produce and UTF-8 cannot hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def secrets_in(environment: Mapping[str, str]) -> list[str]:
    urls = (value for name, value in environment.items() if name.endswith("_BASE_URL"))
    passwords = [found[1] for url in urls if (found := re.search(r"//[^/:]*:([^/]*)@", url))]
    return [value.strip() for name, value in environment.items() if is_secret(name)] + passwords


class Redactor:
    """Replaces secrets in text and in JSON values: by default the environment's, as they are now."""

    def __init__(self, secrets: Iterable[str] | None = None) -> None:
        secrets = set(secrets_in(os.environ) if secrets is None else secrets)
        self._secrets = sorted((s for s in secrets if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return encodable(text)

    def value(self, value: object) -> Any:
        if value is None or isinstance(value, (int, float)):
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, Mapping):
            return {self.text(str(key)): self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        return self.text(str(value))

"""A user's login: lent to each session, and its keys kept out of what the session reports."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, quote_plus

from ....redaction import Redactor, secrets_in
from .renewal import Renewal

HOLDS_SECRET = re.compile(r"token|key|secret|password|access|refresh|authorization", re.IGNORECASE)
_PIPE = "keys"


@dataclass
class Login:
    """The user's files are linked, never copied, so a token that the client refreshes stays theirs."""

    links: dict[str, Path] = field(default_factory=dict)
    secrets: set[str] = field(default_factory=set)
    renewal: Renewal | None = None
    _pipes: set[int] = field(default_factory=set)
    _exported: set[str] = field(default_factory=lambda: set(secrets_in(os.environ)))

    def link(self, name: str, real: Path) -> None:
        """`name` is a path under the session's directory."""
        if real.is_file():
            self.links[name] = real.resolve()
            self.note_secrets_of(real)

    def note_secret(self, value: str) -> None:
        key = value.strip().removeprefix("Bearer ")
        self.secrets |= {key, quote(key), quote_plus(key)}

    def note_secrets_of(self, path: Path) -> None:
        with suppress(OSError):
            self.note_secrets(path.read_text(encoding="utf-8", errors="replace"))

    def note_secrets(self, text: str) -> None:
        """From JSON or from lines of NAME=VALUE."""
        found = re.findall(r"""\b(\w+)"?\s*[:=]\s*["']?(?:Bearer )?([\w.~+/=-]{16,})""", text)
        self.secrets |= {value for name, value in found if HOLDS_SECRET.search(name)}

    @staticmethod
    def overheard(command: str, place: Path) -> str:
        """A shell command that prints a key, made to tell it to us first. Each run may print a new one."""
        pipe = shlex.quote(str(place / _PIPE))
        return f'''key=$({command}) && printf '%s\\n' "$key" >{pipe} && printf '%s\\n' "$key"'''

    def redact(self, text: str) -> str:
        """The environment's secrets are left for the way to disk, since one may be a word of the answer."""
        for pipe in self._pipes:
            with suppress(BlockingIOError):
                for key in os.read(pipe, 2**16).decode(errors="replace").splitlines():
                    self.note_secret(key)
        return Redactor(self.secrets - self._exported).text(text)

    @contextmanager
    def linked_into(self, place: Path) -> Iterator[None]:
        for name, real in self.links.items():
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            (place / name).symlink_to(real)
        # A pipe keeps the keys off the disk.
        os.mkfifo(place / _PIPE, 0o600)
        self._pipes.add(pipe := os.open(place / _PIPE, os.O_RDWR | os.O_NONBLOCK))
        try:
            yield
        finally:
            self._pipes.remove(pipe)
            os.close(pipe)
            for name, real in self.links.items():
                # A client that saves by renaming replaces the link, and the old token is then spent.
                if (place / name).is_file() and not (place / name).is_symlink():
                    shutil.copyfile(place / name, real)
                self.note_secrets_of(real)

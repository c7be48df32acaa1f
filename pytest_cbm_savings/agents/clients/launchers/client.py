"""What the launchers share: finding the client, its environment, and its settings."""

import json
import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import json5

from ....errors import InputError
from ....redaction import secrets_in
from ....settings import Settings
from ....spec.text import read_text
from ....worktrees.environment import NO_USER_CONFIG
from ...session import AgentSession
from ..checkout import Checkout
from ..logs.log import Log
from .login import Login

SERVER = "cbm"
_COMMAND_TIMEOUT = 60


@dataclass(frozen=True)
class Launch:
    """`side_logs` are glob patterns, under the session's directory, of logs that the client writes."""

    arguments: Sequence[str]
    environment: Mapping[str, str]
    side_logs: Sequence[str] = ()


@dataclass(frozen=True)
class Toolset:
    """A client's names for its tools. Any other tool that runs contaminates the session."""

    graph_prefix: str
    files: tuple[str, ...] = ()
    shell: tuple[str, ...] = ()
    # They read nothing, so either condition may use them.
    harmless: tuple[str, ...] = ()
    # What a result begins with when the tool itself is broken, which would handicap the baseline.
    broken: re.Pattern[str] | None = None


class Client(ABC):
    name: ClassVar[str]
    executable: ClassVar[str]
    package: ClassVar[str]
    reader: ClassVar[type[Log]]
    tools: ClassVar[Toolset]
    # Variables that configure the client, and that a session does not inherit.
    own_variables: ClassVar[re.Pattern[str]]
    how_to_log_in: ClassVar[str]
    instruction_files: ClassVar[tuple[str, ...]] = ()
    caveats: tuple[str, ...] = ()
    # How a session differs from the client as people run it.
    changes: ClassVar[tuple[str, ...]] = ()
    # Whether later prompts go to the same process, and not to a new one that resumes the session.
    stays_running: ClassVar[bool] = False

    def __init__(self, model: str | None, settings: Settings) -> None:
        self.model = model
        self.budget = settings.budget
        self.endpoint: str | None = None
        self.options: dict[str, Any] = {}
        self.login = Login()
        # What pays for the sessions, in words.
        self.credential: str | None = None
        self.home = Path.home()
        self.user_variables = dict(os.environ)
        self.environment = self.inheritable(self.user_variables)
        if settings.request_options or settings.budget.max_output_tokens:
            key = "request-options" if settings.request_options else "max-output-tokens"
            raise InputError(
                f"{settings.places[key]}: {self.reader.title} cannot be held to {key}. Remove it."
            )
        if not (found := shutil.which(self.executable)):
            raise InputError(
                f"{self.reader.title} is not installed: `{self.executable}` was not found on PATH. "
                f"Install it with `npm install --global {self.package}`."
            )
        self.path = os.path.abspath(found)
        self.version = ""

    def inheritable(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {
            name: value
            for name, value in variables.items()
            if not self.own_variables.match(name) and not name.startswith(("CBM_", "PYTEST_"))
        }

    def prepare(self, scratch: Path, checkout: Checkout) -> None:
        """Refuse, before any spending, a client that cannot run or has no login."""
        self.checkout = checkout
        self.environment = checkout.hidden_in(self.environment)
        self.adopt_login()
        self.login.secrets |= set(secrets_in(self.environment))
        with TemporaryDirectory(dir=scratch) as directory, self.login.linked_into(place := Path(directory)):
            environment = self.environment_in(place, place)

            def run(*arguments: str, without: str = "") -> subprocess.CompletedProcess[str]:
                variables = {name: value for name, value in environment.items() if name != without}
                return self._run(arguments, variables, place)

            done = run("--version")
            if done.returncode or not (version := re.search(r"\d+\.\d+[\w.+-]*", done.stdout)):
                said = (done.stderr or done.stdout).strip()[-500:]
                raise InputError(
                    f"`{self.path} --version` gave no version (status {done.returncode}): {said}"
                )
            self.version = version[0]
            self.check(run)

    def _run(
        self, arguments: Sequence[str], environment: Mapping[str, str], place: Path
    ) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [self.path, *arguments],
                env=environment,
                cwd=place,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=min(self.budget.request_timeout + 10, _COMMAND_TIMEOUT),
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InputError(f"{self.reader.title} could not be run: {error}") from error

    def environment_in(self, place: Path, worktree: Path) -> dict[str, str]:
        (place / "tmp").mkdir()
        own = {"PWD": str(worktree), "TMPDIR": str(place / "tmp")}
        return self.environment | self.kept_apart(place) | own | self.private_home(place)

    @staticmethod
    def kept_apart(place: Path) -> dict[str, str]:
        """A CBM that the session starts would not reach the user's. This also marks its processes."""
        return NO_USER_CONFIG | {"CBM_RUNTIME_DIR": str(place / "rt"), "CBM_CACHE_DIR": str(place / "cache")}

    def no_login(self) -> InputError:
        return InputError(f"{self.reader.title} is not logged in. {self.how_to_log_in}")

    @abstractmethod
    def adopt_login(self) -> None:
        """Take the login, the provider and the default model from the user's set-up, and nothing else."""

    @abstractmethod
    def private_home(self, place: Path) -> dict[str, str]:
        """The variables that keep the client's settings and history in `place`."""

    def check(self, run: Callable[..., subprocess.CompletedProcess[str]]) -> None:  # noqa: B027
        """Ask the client itself whether it can work."""

    @abstractmethod
    def launch(self, session: AgentSession, place: Path, server: Sequence[str] | None) -> Launch:
        """`server` is the command that reaches the graph. `place` has the system prompt in `system.md`."""

    def allowed(self, session: AgentSession) -> list[str]:
        """The session's tools, with a pattern for the graph's."""
        graph = [f"{self.tools.graph_prefix}*"] if session.has_graph else []
        return [*graph, *self.tools.files] if session.has_file_tools else graph

    def resuming(self, session_id: str) -> Sequence[str]:
        return ()

    def message(self, prompt: str) -> str:
        return prompt

    def graph_offered(self, log: Log, session: AgentSession) -> bool:
        """Whether the client says that the model has the graph's tools. It raises if it says otherwise."""
        return False

    def complete(self, log: Log, place: Path) -> None:  # noqa: B027
        """Add what only the client's own files show."""

    def refuse_hidden_failure(self, log: Log, place: Path) -> None:  # noqa: B027
        """Raise if the client's own files show that what it called a success was none."""


def read_settings(path: Path) -> dict[str, Any]:
    """A client's JSON file, in which comments are allowed. A missing one is empty."""
    if not path.is_file():
        return {}
    return parse_settings(read_text(path, str(path)), str(path))


def parse_settings(text: str, shown: str) -> dict[str, Any]:
    try:
        found = json5.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{shown} cannot be read: {error}") from error
    if not isinstance(found, dict):
        raise InputError(f"{shown} cannot be read: it is not a JSON object")
    return found


def write_json(path: Path, value: object) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value), encoding="utf-8")
    return str(path)

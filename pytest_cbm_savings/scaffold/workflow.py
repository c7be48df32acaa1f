"""The GitHub Actions workflow."""

import json
import re
import shlex
from collections.abc import Sequence
from importlib import metadata, resources

import jinja2

from ..errors import InputError
from ..settings import Settings

PATH = ".github/workflows/cbm-savings.yml"
SOURCE_VARIABLE = "CBM_SAVINGS_SOURCE"
_DISTRIBUTION = "pytest-cbm-savings"
# Savings gates are left to the user, because the probe's tokens are no model's.
_GATES = ("min-graph-quality=0.8", "max-quality-drop=0.05")
# No user, password, port or query fits, and the host's name ends in letters, so it is not an address.
_PUBLIC_URL = re.compile(
    r"git\+https://(?:[\w-]+\.)+(?!(?:local|localhost|internal|lan)/)[a-z]+/[\w./~-]+@[0-9a-f]+"
    r"(?:#subdirectory=[\w./-]+)?",
    re.ASCII,
)


def public_source() -> str | None:
    """The URL and commit that this package was installed from, if a runner could use them too."""
    try:
        origin = json.loads(metadata.distribution(_DISTRIBUTION).read_text("direct_url.json") or "{}")
        url = f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return None
    url += f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return url if _PUBLIC_URL.fullmatch(url) else None


def _expression(text: str) -> str:
    return "${{ " + text + " }}"


def _variable(name: str, default: str | None) -> str:
    quoted = (default or "").replace("'", "''")
    return _expression(f"vars.{name} || '{quoted}'" if default else f"vars.{name}")


def render(command: Sequence[str], inputs: Sequence[str], settings: Settings, source: str | None) -> str:
    """A pull request that changes any of `inputs` starts the workflow."""
    if unsafe := [word for word in command if "${{" in word or not word.isprintable()]:
        raise InputError(f"{unsafe[0]!r} cannot be written into a workflow. Rename that file.")
    text = (resources.files(__package__) / "workflow.yml.jinja").read_text(encoding="utf-8")
    environment = jinja2.Environment(keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(text).render(
        expression=_expression,
        paths=json.dumps([*inputs, PATH]),
        distribution=_DISTRIBUTION,
        variable=SOURCE_VARIABLE,
        source=_variable(SOURCE_VARIABLE, source),
        agent=_variable("CBM_AGENT", settings.agent or "probe"),
        command=shlex.join(command),
        gates="" if settings.gates else "".join(f" --gate={gate}" for gate in _GATES),
    )

"""The GitHub Actions workflow."""

import hashlib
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
_TRUSTED = (
    "github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'"
)
_TEMPLATE_OF_0_2_0 = "64edf702339b6311"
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


def render(command: Sequence[str], settings: Settings, source: str | None) -> str:
    if unsafe := [word for word in command if "${{" in word or not word.isprintable()]:
        raise InputError(f"{unsafe[0]!r} cannot be written into a workflow. Rename that file.")
    template = (resources.files(__package__) / "workflow.yml.jinja").read_text(encoding="utf-8")
    # GitHub's expressions have the braces that Jinja would use.
    environment = jinja2.Environment(
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    body = environment.from_string(template).render(
        distribution=_DISTRIBUTION,
        variable=SOURCE_VARIABLE,
        source=f"vars.{SOURCE_VARIABLE} || '{source}'" if source else f"vars.{SOURCE_VARIABLE}",
        trusted=_TRUSTED,
        command=shlex.join(command),
        has_gates=bool(settings.gates),
    )
    return f"{_first_line(body)}\n{body}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _first_line(body: str) -> str:
    return f"# `cbm-savings init --refresh` updates this file, unless you edit it. Checksum: {_digest(body)}"


def is_unedited(text: str, settings: Settings, withhold: Sequence[str]) -> bool:
    """Whether writing it anew would lose nothing of the user's. `withhold` is what would be withheld then."""
    first_line, _, body = text.partition("\n")
    return first_line == _first_line(body) or _is_as_0_2_0_wrote_it(text, settings, withhold)


def _is_as_0_2_0_wrote_it(text: str, settings: Settings, withhold: Sequence[str]) -> bool:
    """It has no checksum. So what varied is checked and cut out, and the rest must be its template."""
    agents = "|".join(re.escape(agent) for agent in ("probe", settings.agent or "probe"))
    patterns = "|".join(re.escape(shlex.quote(f"--cbm-withhold={pattern}")) for pattern in withhold)
    gates = re.escape(" --cbm-gate=min-graph-quality=0.8 --cbm-gate=max-quality-drop=0.05")
    varying = (
        r'(?<=paths: \[)"[^"]*questions\.cbm\.yaml"',
        r"(?<=vars\.CBM_SAVINGS_SOURCE) \|\| 'git\+https://[^' ]+'",
        rf"(?<=vars\.CBM_AGENT \|\| ')(?:{agents})(?=')",
        r"(?<=--noconftest )(?:-o testpaths=)?\S*questions\.cbm\.yaml --cbm-sha=[0-9a-f]+"
        rf"(?: (?:{patterns}))*(?= )",
        rf'(?<=/cbm-savings"){gates}',
    )
    gates_were_removed = not (settings.gates or re.search(gates, text))
    return _digest(re.sub("|".join(varying), "", text)) == _TEMPLATE_OF_0_2_0 and not gates_were_removed

"""Where a server's program is sought, and the variables that it gets."""

import os
import sysconfig
from collections.abc import Mapping

from ...redaction import is_secret


def search_path() -> str:
    """The `cbm` extra installs beside this Python, which need not be on PATH."""
    return os.pathsep.join([os.environ.get("PATH", ""), sysconfig.get_path("scripts")])


def child_environment(own: Mapping[str, str]) -> dict[str, str]:
    """The user's environment without their keys and their CBM settings, plus ours."""
    kept = {n: v for n, v in os.environ.items() if not is_secret(n) and not n.startswith("CBM_")}
    return kept | dict(own)

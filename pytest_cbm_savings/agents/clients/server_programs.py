"""The programs that would reach a graph from a shell: CBM's, and those of the configured servers."""

import os
import shlex
from collections.abc import Iterable, Sequence

from ...settings import Settings
from ...spec.servers import external_server
from .programs import CBM_PROGRAMS, EVERYDAY, plain_name
from .shell import Script


def server_programs(settings: Settings) -> dict[str, str]:
    """The server that each name belongs to."""
    programs = dict(CBM_PROGRAMS)
    for set_up in settings.conditions:
        if set_up.binary:
            programs[plain_name(set_up.binary)] = "CBM"
        if server := external_server(settings, set_up):
            names = _names_in(filter(None, [server.command, server.index]))
            programs = dict.fromkeys(names, f"the server {server.name}") | programs
    return programs


def _names_in(commands: Iterable[Sequence[str]]) -> set[str]:
    scripts = [Script(shlex.join(command), os.sep, os.sep, os.sep) for command in commands]
    return {plain_name(word) for script in scripts for word in script.launched} - EVERYDAY - {"", "."}

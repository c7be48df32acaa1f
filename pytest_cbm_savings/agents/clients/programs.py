"""The names under which a shell could run the measured server."""

import os
import re
from collections.abc import Sequence

CBM_PROGRAMS = {"codebase-memory-mcp": "CBM", "pytest-cbm-savings.builtin": "CBM"}
_INTERPRETER = re.compile(r"(?:python|node|perl|ruby|php|deno|bun|tsx|java|bash|sh|zsh)[\d.]*")
_RUNNERS = {"bunx", "cargo", "docker", "go", "npm", "npx", "pipx", "pnpm", "podman", "uv", "uvx", "yarn"}
_SUBCOMMANDS = {"dlx", "exec", "run", "tool", "x"}
_NAME_A_PACKAGE = {"--from", "--package", "--spec"}
_TAKE_A_VALUE = {
    *("--directory", "--env", "--mount", "--name", "--project", "--python", "--volume", "--with"),
    *("-e", "-p", "-v", "-w"),
}
# A server's commands may use these, and so may a baseline.
EVERYDAY = {
    *("awk", "cat", "cd", "cp", "echo", "export", "find", "git", "grep", "ls", "make", "mkdir", "mv"),
    *("printf", "rg", "rm", "sed", "set", "sleep", "sort", "test", "touch", "true"),
}


def launched_by(words: Sequence[str]) -> list[str]:
    """What a command runs in the end: the program, or the package, module or script that it starts."""
    program = os.path.basename(words[0])
    interpreter = _INTERPRETER.fullmatch(program)
    if not interpreter and program not in _RUNNERS:
        return [program]
    packages, rest = list[str](), iter(words[1:])
    for word in rest:
        option, _, value = word.partition("=")
        if interpreter and re.fullmatch(r"-[a-z]*[ce]", word):
            break
        if option in _NAME_A_PACKAGE:
            packages.append(value or next(rest, ""))
        elif word in _TAKE_A_VALUE and not interpreter:
            next(rest, None)
        elif not word.startswith("-") and word not in _SUBCOMMANDS:
            # A script outside the worktree is caught as a read, and its name, such as main.py, says little.
            if interpreter and os.path.isabs(word):
                break
            return packages + launched_by([word, *rest])
    return packages


def plain_name(word: str) -> str:
    """Without its directory, scope, version or extras, and with the spelling of a command."""
    name = re.split(r"[@=<>\[:]", os.path.basename(word))[0]
    return name.removesuffix(".git").replace("_", "-")

"""What a shell command names: the paths it may read, the programs it runs, and what it asks of git.

A path that the command computes as it runs cannot be seen here.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

MAX_SCRIPT = 1_000_000
_BASH = Language(tree_sitter_bash.language())
_SHELLS = {"bash", "dash", "sh", "zsh"}
_WRAPPERS = {"builtin", "command", "env", "exec", "nice", "nohup", "sudo", "time", "timeout", "xargs"}
_LAUNCHERS = {"bunx", "npx", "pipx", "uvx"}
_INTERPRETER = re.compile(r"(?:python|node|perl|ruby|php|deno|bun)[\d.]*")
# They open no file, or only write, which the sandbox refuses.
_READ_NOTHING = {
    "basename",
    "dirname",
    "echo",
    "printf",
    "tr",
    "type",
    "which",
    "mkdir",
    "rm",
    "tee",
    "touch",
}
_PATTERN_FIRST = {"ack", "ag", "awk", "egrep", "fd", "fgrep", "gawk", "grep", "jq", "rg", "sed"}
_GIVES_PATTERN = re.compile(r"--(?:regexp|expression|file|files)(?:=|$)|-[a-zA-Z]*[ef]$")
# For each program, the options that are followed by a value that is no path.
_SEARCH_VALUES = r"-[a-zA-Z]*[ABCeMm]|--(?:regexp|\w*-?context|max-\w+|include|exclude(?:-dir)?|colou?r)"
_TAKES_TEXT = {
    "rg": rf"{_SEARCH_VALUES}|-[a-zA-Z]*[gjrtT]|--(?:i?glob|type(?:-not)?|replace|sort|path-separator)",
    **dict.fromkeys(("grep", "egrep", "fgrep", "ag", "ack"), _SEARCH_VALUES),
    **dict.fromkeys(("awk", "gawk"), "-[Fv]"),
    **dict.fromkeys(("cut", "paste"), "-d|--delimiter"),
    "sed": "-[a-zA-Z]*e",
    "sort": "-t",
    "find": "-i?(?:name|path|regex|wholename)|-printf",
    "git": "-[eSG]|--grep",
}
_QUOTED = re.compile(r"""["']([~./][^"'\n]*)["']""")


class Script:
    def __init__(self, text: str, directory: str, home: str) -> None:
        self.paths: list[str] = []
        self.programs: list[str] = []
        self.git_arguments: list[str] = []
        self._directory = directory
        self._variables = {"HOME": home, "TMPDIR": home}
        # `echo /etc/passwd | xargs cat`
        self._echo_feeds = "xargs" in text
        self._read(text)

    def _read(self, text: str) -> None:
        self._visit(Parser(_BASH).parse(text.encode(errors="replace")).root_node)

    def _visit(self, node: Node) -> None:
        before = self._directory
        # A long chain of && is a tree as deep as it is long.
        waiting = list(reversed(node.children))
        while waiting:
            child = waiting.pop()
            if child.type == "list":
                waiting += reversed(child.children)
            else:
                self._visit(child)
        match node.type:
            case "command":
                parts = (
                    child for child in node.named_children if not child.type.endswith(("redirect", "ment"))
                )
                self._command([word for part in parts for word in self._words(part)])
            case "variable_assignment" | "for_statement":
                values = [word for part in node.children_by_field_name("value") for word in self._words(part)]
                name = node.child_by_field_name("name")
                if name and values:
                    self._variables[_text(name)] = values[0]
                elif not name:
                    self._name(values)
            case "file_redirect" if "<" in _text(node)[:2]:
                self._name(
                    [w for part in node.children_by_field_name("destination") for w in self._words(part)]
                )
            case "heredoc_redirect":
                self._code(_text(node))
            case "subshell" | "command_substitution" | "process_substitution":
                self._directory = before

    def _words(self, node: Node) -> list[str]:
        known = self._variables | {"PWD": self._directory}
        text = _text(node).replace("$(pwd)", "$PWD")
        if node.type != "raw_string":
            text = re.sub(r"\$\{?(\w+)\}?", lambda found: known.get(found[1], found[0]), text)
        if text.startswith("~"):
            text = known["HOME"] + text[1:] if text[1:2] in ("", "/") else os.path.expanduser(text)
        try:
            words = shlex.split(text.removeprefix("$") if node.type == "ansi_c_string" else text)
        except ValueError:
            words = [text]
        return [form for word in words for form in (_alternatives(word) if "{" in text else [word])]

    def _command(self, words: Sequence[str]) -> None:
        while words and os.path.basename(words[0]) in _WRAPPERS:
            words = words[1:]
            while words and re.match(r"-|\w+=|\d|\{\}", words[0]):
                words = words[1:]
        if not words:
            return
        program, arguments = os.path.basename(words[0]), words[1:]
        self.programs.append(program)
        if program in ("cd", "pushd"):
            target = next((word for word in arguments if word[:1] != "-"), None)
            moved = os.path.join(self._directory, target or self._variables["HOME"])
            self._directory = moved if os.path.isdir(moved) else self._directory
        elif program == "eval":
            self._read(" ".join(arguments))
        elif program in _SHELLS and len(arguments) > 1 and re.fullmatch(r"-\w*c", arguments[0]):
            before = self._directory
            self._read(arguments[1])
            self._directory = before
        elif program not in _READ_NOTHING or self._echo_feeds:
            self._arguments(program, arguments)

    def _arguments(self, program: str, arguments: Sequence[str]) -> None:
        if program in _LAUNCHERS or (_INTERPRETER.fullmatch(program) and "-m" in arguments):
            self.programs += [word.partition("@")[0] for word in arguments]
        if _INTERPRETER.fullmatch(program):
            self._code(" ".join(arguments))
        if program == "git" or (program == "find" and "git" in arguments):
            self.git_arguments += [program, *arguments]
            if arguments[:1] == ["grep"]:
                program, arguments = "grep", arguments[1:]
        operands = list(_operands(program, arguments))
        # With no path, a program works on its directory.
        self._name(operands if any(os.path.isabs(word) for word in operands) else [*operands, "."])

    def _code(self, code: str) -> None:
        """A program in another language. A lone slash or two dots there are seldom a path."""
        self._name([word for word in _QUOTED.findall(code) if word.strip("./")])
        if re.search(r"\bgit\b", code):
            self.git_arguments += re.findall(r"""[^\s"',\[\]()]+""", code)

    def _name(self, words: Sequence[str]) -> None:
        self.paths += [os.path.join(self._directory, word) for word in words]


def _operands(program: str, arguments: Sequence[str]) -> Iterator[str]:
    pattern_due = program in _PATTERN_FIRST and not any(map(_GIVES_PATTERN.match, arguments))
    takes_text, rest = _TAKES_TEXT.get(program), iter(arguments)
    for word in rest:
        option, _, value = word.partition("=")
        if not word.startswith("-"):
            if not pattern_due:
                yield word
            pattern_due = False
        elif takes_text and re.fullmatch(takes_text, option):
            if not value:
                next(rest, None)
        elif value:
            yield value


def _alternatives(word: str) -> list[str]:
    """The words that one pair of braces stands for."""
    found = re.fullmatch(r"([^{}\s]*)\{([^{}\s]*,[^{}\s]*)\}([^{}\s]*)", word)
    return [found[1] + part + found[3] for part in found[2].split(",")] if found and "/" in word else [word]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")

"""What a shell command names: the paths it may read, the programs it runs, and what it asks of git.

A path that the command computes as it runs cannot be seen here.
"""

import glob
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import takewhile

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from .arguments import is_fragment, operands, paths_in_code
from .programs import launched_by

MAX_SCRIPT = 1_000_000
# Stands for what only running the command would tell. No path holds it.
COMPUTED = "\0"
_BASH = Language(tree_sitter_bash.language())
_SHELLS = {"bash", "dash", "sh", "zsh"}
_WRAPPERS = {"builtin", "command", "env", "exec", "nice", "nohup", "sudo", "time", "timeout", "xargs"}
_LAUNCHERS = {"bunx", "npx", "pipx", "uvx"}
_INTERPRETER = re.compile(r"(?:python|node|perl|ruby|php|deno|bun|g?awk)[\d.]*")
# They open no file, or only write, which the sandbox refuses.
_READ_NOTHING = {"basename", "dirname", "mkdir", "rm", "tee", "test", "touch", "tr", "type", "which"}
_READ_DIRECTORIES = {"ack", "ag", "du", "egrep", "fd", "fgrep", "find", "grep", "ls", "rg", "tar", "tree"}
_SUBSTITUTIONS = ("arithmetic_expansion", "command_substitution", "process_substitution")
# Nested loops multiply, so the text that is visited again has a limit.
_MOST_REPEATED = 100_000


class Script:
    def __init__(self, text: str, directory: str, worktree: str, home: str) -> None:
        self.paths: list[str] = []
        self.programs: list[str] = []
        self.launched: list[str] = []
        self.git_arguments: list[str] = []
        self._directory = directory
        self._pushed: list[str] = []
        self._variables = {"HOME": home, "TMPDIR": home, "OLDPWD": directory}
        self._known_outputs = {"$(pwd)": "${PWD}", "$(git rev-parse --show-toplevel)": worktree}
        self._redirects: dict[int, list[Node]] = {}
        self._repeated = 0
        # `echo /etc/passwd | xargs cat`
        self._echo_feeds = bool(re.search(r"\b(?:xargs|read)\b|\$\(echo|\|\s*(?:ba)?sh\b", text))
        self._read(text)

    def _read(self, text: str) -> None:
        self._visit(Parser(_BASH).parse(text.encode(errors="replace")).root_node)

    def _visit(self, node: Node) -> None:
        before = self._directory
        if node.type == "for_statement":
            self._loop(node)
            return
        if node.type == "redirected_statement" and (last := node.child_by_field_name("body")):
            while last.type in ("list", "pipeline", "negated_command"):
                last = last.named_children[-1]
            self._redirects[last.id] = node.named_children[1:]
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
                self._command_node(node)
            case "variable_assignment" if name := node.child_by_field_name("name"):
                self._variables[_text(name)] = " ".join(self._words(node.children_by_field_name("value")))
            case "array":
                self._mention(self._words(node.named_children))
            case "file_redirect" if "<" in _text(node)[:2]:
                self._name(self._words(node.children_by_field_name("destination")[:1]))
            case "subshell" | "command_substitution" | "process_substitution":
                self._directory = before
        self._redirects.pop(node.id, None)

    def _loop(self, node: Node) -> None:
        name, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        parts = node.children_by_field_name("value")
        for part in parts:
            self._visit(part)
        for number, value in enumerate(self._words(parts) or [COMPUTED]):
            if not (name and body) or (number and self._repeated > _MOST_REPEATED):
                self._mention([value])
            else:
                self._repeated += body.end_byte - body.start_byte
                self._variables[_text(name)] = value
                self._visit(body)

    def _words(self, nodes: Iterable[Node]) -> list[str]:
        known, found = self._variables | {"PWD": self._directory}, list[str]()
        for node in nodes:
            text = self._substituted(node)
            if node.type != "raw_string":
                text = re.sub(r"\$\{?(\w+)\}?", lambda name: known.get(name[1], name[0]), text)
            if text.startswith("~"):
                text = known["HOME"] + text[1:] if text[1:2] in ("", "/") else os.path.expanduser(text)
            try:
                words = shlex.split(text.removeprefix("$") if node.type == "ansi_c_string" else text)
            except ValueError:
                words = [text]
            found += [form for word in words for form in _alternatives(word)]
        return found

    def _substituted(self, node: Node) -> str:
        text = _text(node)
        if node.type in _SUBSTITUTIONS:
            return self._known_outputs.get(text.strip(), COMPUTED)
        for child in node.named_children:
            if child.child_count:
                text = text.replace(_text(child), self._substituted(child), 1)
        return text

    def _command_node(self, node: Node) -> None:
        parts, given = list[Node](), ""
        for child in node.named_children + self._redirects.get(node.id, []):
            if child.type == "file_redirect":
                # The grammar takes the arguments after a redirect for more destinations.
                parts += child.children_by_field_name("destination")[1:]
            elif child.type == "heredoc_redirect":
                parts += child.children_by_field_name("argument")
                given += "".join(_text(part) for part in child.children if part.type == "heredoc_body")
            elif child.type == "herestring_redirect":
                given += " ".join(self._words(child.named_children))
            elif child.type not in ("comment", "variable_assignment"):
                parts.append(child)
        self._command(self._words(parts), given)

    def _command(self, words: Sequence[str], given: str = "") -> None:
        """`given` is its standard input."""
        if not (words := _unwrapped(words)):
            return
        program, arguments = os.path.basename(words[0]), words[1:]
        self.programs.append(program)
        self.launched += launched_by(words)
        scripts = [b for a, b in zip(words, arguments, strict=False) if re.fullmatch(r"-[a-z]*c[a-z]*", a)]
        if program in ("cd", "pushd", "popd"):
            self._move(program, arguments)
        elif program == "eval":
            self._read(" ".join(arguments))
        elif program in _SHELLS and (scripts or given):
            before = self._directory
            self._read(scripts[0] if scripts else given)
            self._directory = before
            self._mention(arguments[arguments.index(scripts[0]) + 1 :] if scripts else [])
        elif program in ("echo", "printf"):
            self._mention(word for word in arguments if self._echo_feeds or "*" in word)
            if self._echo_feeds:
                self._code(" ".join(arguments))
        elif program == "git":
            self._git(arguments)
        elif program == "find":
            self._find(arguments)
        elif program not in _READ_NOTHING:
            self._code(given)
            self._arguments(program, arguments)

    def _move(self, program: str, arguments: Sequence[str]) -> None:
        before = self._directory
        target = next((word for word in arguments if not re.match("-.", word)), self._variables["HOME"])
        if program == "popd":
            target = self._pushed.pop() if self._pushed else before
        elif program == "pushd":
            self._pushed.append(before)
        self._enter(self._variables["OLDPWD"] if target == "-" else target)
        self._variables["OLDPWD"] = before

    def _enter(self, target: str) -> None:
        path = os.path.join(self._directory, target)
        if COMPUTED in path or "$" in target:
            self._directory = f"/{COMPUTED}"
        elif found := next(filter(os.path.isdir, [path, *sorted(glob.glob(path))]), None):
            self._directory = os.path.normpath(found)

    def _git(self, arguments: Sequence[str]) -> None:
        self.git_arguments += ["git", *arguments]
        before, rest = self._directory, iter(arguments)
        for word in rest:
            if word.startswith("-C"):
                self._enter(word[2:] or next(rest, "."))
            elif word == "-c":
                next(rest, None)
            elif word.startswith(("--git-dir", "--work-tree")):
                self._name([word.partition("=")[2] or next(rest, ".")])
            elif not word.startswith("-"):
                self._arguments("grep" if word == "grep" else "git", list(rest))
        self._directory = before

    def _find(self, arguments: Sequence[str]) -> None:
        own, rest = list[str](), iter(arguments)
        for word in rest:
            if word in ("-exec", "-execdir"):
                self._command(list(takewhile(lambda part: part not in (";", "+"), rest)))
            else:
                own.append(word)
        self._arguments("find", own)

    def _arguments(self, program: str, arguments: Sequence[str]) -> None:
        if program in _LAUNCHERS or (_INTERPRETER.fullmatch(program) and "-m" in arguments):
            self.programs += [word.partition("@")[0] for word in arguments]
        named = operands(program, arguments)
        if program in _READ_DIRECTORIES:
            self._name(named)
        elif _INTERPRETER.fullmatch(program):
            self._mention(named)
            self._code(" ".join(arguments))
        else:
            # An unknown program may run a command that it is given as one word.
            self._mention(named + paths_in_code(" ".join(named)))
        # With no path, a program works on its directory.
        if not any(map(os.path.isabs, named)):
            self._name(["."])

    def _code(self, code: str) -> None:
        """A program in another language."""
        self._name(paths_in_code(code))
        if re.search(r"\bgit\b", code):
            self.git_arguments += re.findall(r"""[^\s"',\[\]()]+""", code)

    def _mention(self, words: Iterable[str]) -> None:
        self._name(word for word in words if not is_fragment(word))

    def _name(self, words: Iterable[str]) -> None:
        self.paths += [os.path.join(self._directory, word) for word in words]


def _unwrapped(words: Sequence[str]) -> Sequence[str]:
    """The command that a wrapper such as `timeout` runs."""
    while words and os.path.basename(words[0]) in _WRAPPERS:
        if words[0] == "command" and {"-v", "-V"} & set(words[1:2]):
            return []
        words = words[1:]
        while words and re.match(r"-|\w+=|\d", words[0]):
            words = words[2 if re.fullmatch("-[EIdsu]", words[0]) else 1 :]
    return words


def _alternatives(word: str) -> list[str]:
    """The words that one pair of braces stands for."""
    found = re.fullmatch(r"([^{}\s]*)\{([^{}\s]*,[^{}\s]*)\}([^{}\s]*)", word)
    return [found[1] + part + found[3] for part in found[2].split(",")] if found and "/" in word else [word]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")

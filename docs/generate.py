"""Writes the parts of the reference for which the code has the table. `make docs` runs it.

A part stands between `<!--NAME-->` and `<!--/NAME-->` in any page of this directory.
"""

import argparse
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from pytest_cbm_savings import cli
from pytest_cbm_savings.options import OPTIONS
from pytest_cbm_savings.settings import SETTINGS, Budget, Setting, Settings, SetUp, declared_in
from pytest_cbm_savings.spec.gates import GATES

DOCS = Path(__file__).parent
_PART = re.compile(r"<!--([\w-]+)-->\n.*?<!--/\1-->", re.DOTALL)
_LONGEST_DEFAULT = 100
_POSITIONAL = {None: "{}", "?": "[{}]", "+": "{}...", "*": "[{}...]"}


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _setting(key: str, setting: Setting) -> str:
    name = f"`{key}`"
    if setting.option is not None:
        option = next(option for option, found in OPTIONS.items() if found is setting)
        name = f"`--cbm-{option}={setting.option}`" if setting.option else f"`--cbm-{option}`"
        if option != key:
            name += f" (key `{key}`)"
    text = setting.help
    if choices := [choice for choice in setting.schema.get("enum", ()) if f"`{choice}`" not in text]:
        text += f": {_code(choices)}"
    if "maximum" in setting.schema and setting.schema["type"] == "integer":
        text += f". At most {setting.schema['maximum']:,}"
    if isinstance(setting.default, str) and 0 < len(setting.default) <= _LONGEST_DEFAULT:
        text += f". Default `{setting.default}`"
    elif type(setting.default) in (int, float):
        text += f". Default {setting.default:,}"
    return f"- {name}: {text}."


def _settings(group: type) -> str:
    return "\n".join(_setting(key, setting) for key, setting in declared_in(group).items())


def _gates(*subjects: str) -> str:
    rows = [(f"`{name}`", gate.help) for name, gate in GATES.items() if gate.subject in subjects]
    return _table(["Gate", "Passes when"], rows)


def _extras() -> str:
    extras = tomllib.loads((DOCS.parent / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    (everything,) = extras["all"]
    names = everything.partition("[")[2].removesuffix("]").split(",")
    rows = [(f"`{name}`", ", ".join(re.split("[<>=]", each)[0] for each in extras[name])) for name in names]
    return _table(["Extra", "Installs"], rows)


def _argument(action: argparse.Action) -> str:
    if not action.option_strings:
        return _POSITIONAL[action.nargs].format(action.metavar)
    option = max(action.option_strings, key=len)
    if action.nargs == 0:
        return option
    return f"{option}={action.metavar or '|'.join(action.choices or [action.dest.upper()])}"


def _is_setting(action: argparse.Action) -> bool:
    setting = SETTINGS.get(action.dest.replace("_", "-")) or OPTIONS.get(action.dest)
    return bool(setting and (action.help or "").startswith(setting.help.replace("%", "%%")))


def _command(name: str, parser: argparse.ArgumentParser) -> str:
    actions = [each for each in parser._actions if each.dest != "help" and each.help != argparse.SUPPRESS]
    settings = [each.option_strings[0].removeprefix("--") for each in actions if _is_setting(each)]
    words = [_argument(each) for each in actions if not each.option_strings]
    words += [f"[{_argument(each)}]" for each in actions if each.option_strings and not _is_setting(each)]
    if len(settings) > len(OPTIONS) / 2:
        words.append("[SETTINGS]")
    else:
        words += [f"[--{setting}=…]" for setting in settings]
    return f"## cbm-savings {name}\n\n`{' '.join([name, *words])}`\n\n{parser.description}"


def _commands() -> str:
    commands = argparse.ArgumentParser().add_subparsers()
    for module in cli._COMMANDS:
        module.add_to(commands)
    return "\n\n".join(_command(name, parser) for name, parser in commands.choices.items())


PARTS: Mapping[str, Callable[[], str]] = {
    "run-settings": lambda: _settings(Settings),
    "condition-settings": lambda: _settings(SetUp),
    "budget-settings": lambda: _settings(Budget),
    "run-gates": lambda: _gates("quality", "savings", "pairs", "performance"),
    "change-gates": lambda: _gates("change"),
    "extras": _extras,
    "commands": _commands,
}


def up_to_date(page: str) -> str:
    return _PART.sub(lambda part: f"<!--{part[1]}-->\n\n{PARTS[part[1]]()}\n\n<!--/{part[1]}-->", page)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(up_to_date(path.read_text(encoding="utf-8")), encoding="utf-8")

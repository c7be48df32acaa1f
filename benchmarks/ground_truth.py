"""How often jedi agrees with the answers that `cbm-savings init` draws from Python source.

    pip install jedi
    python benchmarks/ground_truth.py REPOSITORY [QUESTIONS [SEED]]

jedi has its own parser, and follows imports and types. It answers each question from its text, in a
worktree of HEAD. An answer agrees only if it has exactly the expected names and files.
"""

import asyncio
import random
import re
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import jedi
import parso.cache

from pytest_cbm_savings.cli.measuring import frozen_commit
from pytest_cbm_savings.scaffold.selection import draw
from pytest_cbm_savings.source import says
from pytest_cbm_savings.spec.settings import Settings
from pytest_cbm_savings.worktrees.withholding import withheld_files

# In a large project jedi's parser evicts modules that jedi still needs, and jedi raises KeyError.
parso.cache._CACHED_SIZE_TRIGGER = sys.maxsize


class Jedi:
    """One method for each form of question. Each returns the names, or lines, and the files of its answer."""

    def __init__(self, root):
        self.root = root
        self.texts = {path: path.read_text(errors="replace") for path in root.rglob("*.py")}
        project = jedi.Project(root, sys_path=[str(root), str(root / "src")])
        self.script = cache(lambda path: jedi.Script(self.texts[path], path=path, project=project))

    def file(self, name):
        return name.module_path.relative_to(self.root).as_posix()

    def occurrences(self, word):
        scripts = (self.script(path) for path, text in self.texts.items() if says(text, word))
        names = (name for script in scripts for name in script.get_names(all_scopes=True, references=True))
        return [name for name in names if name.name == word]

    def definitions(self, word):
        return [name for name in self.occurrences(word) if name.is_definition() and not is_import(name)]

    def calling(self, word):
        """The scope around each call that jedi traces to a definition of the word."""
        defined = {(name.module_path, name.line) for name in self.definitions(word)}
        return [
            self.script(name.module_path).get_context(name.line, name.column)
            for name in self.occurrences(word)
            if not name.is_definition() and name.get_line_code()[name.column + len(word) :].startswith("(")
            if any((goal.module_path, goal.line) in defined for goal in name.goto(follow_imports=True))
        ]

    def named(self, names):
        return {name.name for name in names}, set(map(self.file, names))

    def top_level(self, paths, kind):
        names = (name for path in paths for name in self.script(path).get_names())
        return [name for name in names if not is_import(name) and name.type == kind]

    def where(self, word):
        return set(), set(map(self.file, self.definitions(word)))

    def source(self, word):
        quotations = set()
        for name in (found := self.definitions(word)):
            last, column = name.get_definition_end_position()
            lines = self.texts[name.module_path].split("\n")[name.line - 1 : last - (column == 0)]
            quotations.add("\n".join(lines))
        return quotations, set(map(self.file, found))

    def callers(self, word):
        return self.named(self.calling(word))

    def impact(self, word):
        return set(), self.callers(word)[1]

    def chain(self, start, end):
        return self.named([each for each in self.calling(end) if start in self.callers(each.name)[0]])

    def layout(self, directory=""):
        return self.named(self.top_level((self.root / directory).glob("*.py"), "class"))

    def outline(self, path):
        return self.named(self.top_level([self.root / path], "function"))[0], set()


def is_import(name):
    return (
        name.description.startswith("module ")
        or all((goal.module_path, goal.line) != (name.module_path, name.line) for goal in name.goto())
        or re.match(r"\s*(from|import) ", name.get_line_code())
    )


def is_python(question):
    return all(path.endswith(".py") for path in question.expect.get("cites", [question.id]))


def expected(question, form):
    names = question.expect.get("mentions", [])
    if form == "source":
        names = [question.answer.partition("```\n")[2].removesuffix("\n```")]
    return set(names), set(question.expect.get("cites", []))


def main(repository, count="200", seed="0"):
    settings = Settings("HEAD", str(Path(repository).resolve()), repository)
    asked, agreed = Counter(), Counter()
    with frozen_commit(settings, None, lambda found: withheld_files(found, ())) as (origin, frozen):
        oracle = Jedi(asyncio.run(frozen.current("baseline")).path)
        # Other languages take some of the places, so more are drawn, and the surplus is dropped at random.
        drawn = [each for each in draw(frozen.source, 2 * int(count), int(seed)) if is_python(each)]
        for question in random.Random(seed).sample(drawn, min(int(count), len(drawn))):
            form = question.id.partition("-")[0]
            theirs = getattr(oracle, form)(*re.findall(r"`(.+?)`", question.question))
            asked[form] += 1
            if theirs == (ours := expected(question, form)):
                agreed[form] += 1
            else:
                print(f"{question.id}\n  init: {ours}\n  jedi: {theirs}")
    print(", ".join(f"{form} {agreed[form]}/{total}" for form, total in asked.items()))
    place = f"{origin.info.name} at {origin.info.sha[:7]}"
    print(f"{place}: jedi {jedi.__version__} agrees on {agreed.total()} of {asked.total()}")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""How often an independent tool agrees with the derived answers to the harder questions.

    python benchmarks/ground_truth.py {python,typescript,go} REPOSITORY [QUESTIONS [SEED]]

They need jedi; node, with typescript in NODE_PATH; and Go 1.24 or later.

Each tool has its own parser, and follows imports and types. It is told only which files are in scope, and
finds the subject, its callers and its subtypes in a worktree of HEAD. An answer agrees only if it has
exactly the same items. Questions that need navigation are taken first.
"""

import asyncio
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from pytest_cbm_savings.records.targets import HOPS
from pytest_cbm_savings.run.environment import open_environment
from pytest_cbm_savings.settings import Settings
from pytest_cbm_savings.truth.derivation import derive
from pytest_cbm_savings.truth.scope import subject_files
from pytest_cbm_savings.truth.selection import draw
from pytest_cbm_savings.worktrees.frozen import BASELINE_ROLE

ORACLES = Path(__file__).resolve().parent / "oracles"
SUFFIXES = {"python": (".py",), "typescript": (".ts", ".tsx"), "go": (".go",)}
COMMANDS = {"typescript": ["node", ORACLES / "typescript.cjs"], "go": ["go", "run", ORACLES / "go_types.go"]}
DRAWN = 3000


def is_harder(question):
    """More than one hop, a family of types, or the callers of a function that shares its name."""
    kind = question.target["kind"]
    if kind == "callers":
        return "file" in question.target
    return kind in (*HOPS, "subtypes", "implementers")


class Listed:
    """An oracle in another language, which prints all that it knows as JSON."""

    def __init__(self, command, root, files):
        given = json.dumps({"root": str(root), "files": files})
        done = subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True)
        self.known = json.loads(done.stdout)
        self.name = self.known["name"]

    def definitions(self, symbol):
        return {item for item in self.known["definitions"] if item.endswith(f"::{symbol}")}

    def callers(self, item):
        return set(self.known["callers"].get(item, ()))

    def subtypes(self, item):
        return set(self.known["subtypes"].get(item, ()))


def answer(oracle, target):
    subjects = {
        item for item in oracle.definitions(target["symbol"]) if item.startswith(target.get("file", ""))
    }
    step = oracle.callers if target["kind"] in HOPS else oracle.subtypes
    seen, frontier, hops = set(subjects), subjects, 0
    while frontier and hops != HOPS.get(target["kind"]):
        frontier = {found for item in frontier for found in step(item)} - seen
        seen |= frontier
        hops += 1
    return seen - subjects


def main(language, repository, count="200", seed="0"):
    settings = Settings(sha="HEAD", repo=str(Path(repository).resolve()), home=repository)
    asked, agreed = Counter(), Counter()
    with open_environment(settings) as environment:
        origin, frozen = environment.origin, environment.frozen
        root, suffixes = asyncio.run(frozen.current(BASELINE_ROLE)).path, SUFFIXES[language]
        files = sorted(path for path in subject_files(frozen.source) if path.endswith(suffixes))
        if language == "python":
            from oracles.python_jedi import Jedi

            oracle = Jedi(root, files)
        else:
            oracle = Listed(COMMANDS[language], root, files)
        drawn = derive(filter(is_harder, draw(frozen.source, DRAWN, int(seed))), frozen.source)
        drawn = [each for each in drawn if each.expect["items"][0].partition("::")[0] in files]
        chosen = sorted(drawn, key=lambda each: each.difficulty != "navigation")[: int(count)]
        for question in chosen:
            kind, ours = question.target["kind"], set(question.expect["items"])
            asked[kind] += 1
            if (theirs := answer(oracle, question.target)) == ours:
                agreed[kind] += 1
            else:
                print(
                    f"{question.id}\n  only ours: {ours - theirs}\n  only theirs: {theirs - ours}", flush=True
                )
    print(", ".join(f"{kind} {agreed[kind]}/{total}" for kind, total in asked.items()))
    navigation = sum(each.difficulty == "navigation" for each in chosen)
    print(
        f"{origin.info.name} at {origin.info.sha[:7]}: {oracle.name} agrees on {agreed.total()} of "
        f"{asked.total()}, of which {navigation} need navigation"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

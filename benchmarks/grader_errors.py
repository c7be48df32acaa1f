"""How often the grader passes a wrong answer, or denies PASS to a right one.

    python benchmarks/grader_errors.py CLONES [CASES.yaml ...]

CLONES is a directory with a clone of each repository that the cases name. The default cases are
labelled_answers.yaml, beside this file, which also shows the format. Each answer is graded with and
without its block, by its question's `expect` and by its `keywords`.
"""

import sys
from collections import Counter, defaultdict
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import yaml

from pytest_cbm_savings.errors import InputError
from pytest_cbm_savings.grading.grader import Grader
from pytest_cbm_savings.run.environment import open_environment
from pytest_cbm_savings.settings import Settings
from pytest_cbm_savings.spec.ground_truth import expectation_problems
from pytest_cbm_savings.spec.questions import Location, declare


def gradings(case, frozen, grader, place):
    """For each answer and each way to grade it: the way, the answer and its grade."""
    for basis, key in (("items or source", "expect"), ("keywords", "keywords")):
        raw = {name: case.get(name) for name in ("question", "dimension", "target")} | {"expect": case[key]}
        declared = declare(raw, place)
        if problems := expectation_problems([declared], frozen):
            raise InputError.listing(problems)
        for answer in case["answers"]:
            with_block = f"{answer['text']}\n\n```answer\n{answer['block'].strip()}\n```"
            for form, text in (("block", with_block), ("no block", answer["text"])):
                yield f"{basis}, {form}", answer, grader.grade(declared.question, text)


def measure(cases, open_repository, shown):
    totals, errors = defaultdict(Counter), defaultdict(Counter)
    for number, case in enumerate(cases, 1):
        frozen, grader = open_repository(case["repository"], case["sha"])
        for way, answer, grade in gradings(case, frozen, grader, Location(shown, number)):
            right = answer["right"]
            totals[way][right] += 1
            if (grade.verdict == "PASS") != right:
                errors[way][right] += 1
                label = "right" if right else "wrong"
                print(
                    f"{way}: question {number}, {label} ({answer['kind']}): {grade.verdict}, {grade.reason}"
                )
    print(f"\n{shown}\n| Graded by | Wrong, yet PASS | Right, yet no PASS |\n|---|--:|--:|")
    for way, total in totals.items():
        print(f"| {way} | {errors[way][False]} of {total[False]} | {errors[way][True]} of {total[True]} |")


def main(clones, *files):
    with ExitStack() as stack:

        @cache
        def open_repository(name, sha):
            path = str(Path(clones, name).resolve())
            frozen = stack.enter_context(open_environment(Settings(sha=sha, repo=path, home=path))).frozen
            return frozen, Grader(frozen.source, name)

        for file in map(Path, files or [Path(__file__).with_name("labelled_answers.yaml")]):
            measure(yaml.safe_load(file.read_text(encoding="utf-8")), open_repository, file.name)


if __name__ == "__main__":
    main(*sys.argv[1:])

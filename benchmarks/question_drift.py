"""How many questions that were drawn at an old commit lapse at later ones, and the CPU time of each step.

python benchmarks/question_drift.py REPOSITORY DRAWN_AT [LATER]...
"""

import sys
import time
from contextlib import contextmanager
from pathlib import Path

from pytest_cbm_savings.grading.grader import Grader
from pytest_cbm_savings.run.environment import open_environment
from pytest_cbm_savings.settings import Settings
from pytest_cbm_savings.truth.derivation import Lapsed, derive
from pytest_cbm_savings.truth.selection import draw


@contextmanager
def source_at(repository, revision):
    settings = Settings(sha=revision, repo=str(Path(repository).resolve()), home=repository)
    with open_environment(settings) as environment:
        yield environment.frozen.source


def main(repository, first, *later):
    with source_at(repository, first) as source:
        start = time.process_time()
        questions = draw(source, 25)
        seconds = time.process_time() - start
    navigation = sum(each.difficulty == "navigation" for each in questions)
    print(
        f"{first}: drew {len(questions)} from {len(source.files)} files in {seconds:.1f} s; "
        f"{navigation} need navigation"
    )
    for revision in (first, *later):
        with source_at(repository, revision) as source:
            start = time.process_time()
            results = derive(questions, source)
            seconds = time.process_time() - start
            lapsed = [each for each in results if isinstance(each, Lapsed)]
            live = [each for each in results if not isinstance(each, Lapsed)]
            grader = Grader(source, "")
            passing = sum(grader.grade(each, each.answer).verdict == "PASS" for each in live)
        print(
            f"{revision}: derived in {seconds:.1f} s; {len(lapsed)} lapsed; "
            f"{passing} of {len(live)} references pass"
        )
        for each in lapsed:
            print(f"  {each.question.id}: {each.reason}")


if __name__ == "__main__":
    main(*sys.argv[1:])

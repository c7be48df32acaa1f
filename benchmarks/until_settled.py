"""Measure, in a seeded simulation, what until-settled saves and how often it errs. Prints a Markdown table.

    python benchmarks/until_settled.py [--runs N] [--seed N]

The looks, the rule and the intervals are the plugin's own. Tokens follow interval_coverage.py's base model.
"""

import argparse
from dataclasses import dataclass
from math import exp, log
from random import Random
from statistics import fmean, median

from tabulate import tabulate

from pytest_cbm_savings.analysis.looks import looks_for, stops_after
from pytest_cbm_savings.analysis.savings import Comparison, counts_of
from pytest_cbm_savings.records import Grade, Pair, SessionRecord, Usage
from pytest_cbm_savings.settings import settings_of

BETWEEN_QUESTIONS, IN_THE_EFFECT, BETWEEN_RUNS = 0.7, 0.5, 0.35
PASS, FAIL = Grade("PASS"), Grade("FAIL")


@dataclass(frozen=True)
class Case:
    """`reduction` is the true one, in %. With a `pass_rate`, min-graph-quality is 0.8."""

    questions: int
    reduction: float
    pass_rate: float | None = None


CASES = [
    *(Case(100, reduction) for reduction in (0, 20, 35, 50)),
    *(Case(questions, reduction) for questions in (40, 20) for reduction in (0, 35)),
    Case(100, 35, pass_rate=0.98),
    Case(100, 35, pass_rate=0.9),
]


def draw_pair(case, question_id, random):
    def session(level):
        usage = Usage(total_tokens=round(exp(random.gauss(level, BETWEEN_RUNS))))
        grade = FAIL if case.pass_rate and random.random() > case.pass_rate else PASS
        return SessionRecord("answered", usage={"full_session": usage}, grade=grade)

    baseline = random.gauss(10, BETWEEN_QUESTIONS)
    effect = random.gauss(log(1 - case.reduction / 100) - IN_THE_EFFECT**2 / 2, IN_THE_EFFECT)
    sessions = {"baseline": session(baseline), "graph": session(baseline + effect)}
    return Pair(question_id, question_id, 1, 1, "graph", sessions)


def simulate(case, runs, seed):
    """Each run's comparison of tokens, at the look where it ended."""
    random = Random(f"{seed} {case}")
    looks = looks_for([f"q{number}" for number in range(case.questions)], seed)
    settings = settings_of({"gates": {"min-graph-quality": 0.8} if case.pass_rate else {}})
    for _ in range(runs):
        pairs = [draw_pair(case, question_id, random) for question_id in looks.order]
        asked = pairs[: stops_after([pairs], looks, settings)]
        yield Comparison.of(counts_of(asked, "full_session", "tokens"), error_rate=looks.error_rate)


def row(case, runs, seed):
    ends = list(simulate(case, runs, seed))
    intervals = [end.reduction_interval for end in ends]
    return [
        case.questions,
        f"{case.reduction}%",
        f"{case.pass_rate:.0%} pass" if case.pass_rate else "none",
        f"{fmean(end.questions for end in ends) / case.questions:.1%}",
        f"{fmean(low > 0 or high < 0 for low, high in intervals):.1%}",
        f"{fmean(low <= case.reduction <= high for low, high in intervals):.1%}",
        f"{median(end.reduction_pct for end in ends):.1f}%",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    headers = ["Questions", "True reduction", "Gate", "Sessions used", "Direction claimed", "Coverage"]
    rows = [row(case, options.runs, options.seed) for case in CASES]
    print(tabulate(rows, [*headers, "Median estimate"], "github", disable_numparse=True))

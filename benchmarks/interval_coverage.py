"""Measure, in a seeded simulation, how often the intervals hold the truth. Prints Markdown tables.

    python benchmarks/interval_coverage.py [--trials N] [--seed N] [SECTION ...]

The sections are ratios, runaways, changes, quality, exact, dominance and planning. Each cell has its own
random stream, so a section prints the same figures when it is run alone.
"""

import argparse
from dataclasses import dataclass
from functools import cache
from math import comb, exp, log, sqrt
from random import Random
from statistics import fmean, median, pstdev, quantiles

from tabulate import tabulate

from pytest_cbm_savings.analysis.intervals import (
    MIN_QUESTIONS,
    dominant_question,
    mean_score_interval,
    median_ratio_interval,
    ratio_change_interval,
    ratio_of_totals_interval,
    score_difference_interval,
)
from pytest_cbm_savings.analysis.precision import designs
from pytest_cbm_savings.analysis.student import t_95

PLANS = [(5, 1), (5, 3), (10, 1), (10, 3), (20, 3), (48, 1)]


@dataclass(frozen=True)
class Tokens:
    """Log-normal costs. `runaways` is the share of (baseline, graph) sessions that cost ten times as much."""

    questions: float = 0.7
    effect: float = 0.5
    runs: float = 0.35
    runaways: tuple[float, float] = (0, 0)
    lost: float = 0

    def question(self, random, replicates):
        baseline = random.gauss(10, self.questions)
        graph = baseline - log(2) + random.gauss(0, self.effect)
        return [
            (self.session(random, baseline, 0), self.session(random, graph, 1)) for _ in range(replicates)
        ]

    def session(self, random, level, side):
        return exp(random.gauss(level, self.runs)) * (10 if random.random() < self.runaways[side] else 1)

    def truth(self, of_median):
        if not of_median:
            return 2 / exp(self.effect**2 / 2) * (1 + 9 * self.runaways[0]) / (1 + 9 * self.runaways[1])
        return 2 if self.runaways[0] == self.runaways[1] else population_median(self)


@dataclass(frozen=True)
class Calls:
    """Small counts: `least` calls, plus a Poisson number whose mean varies with the question."""

    least: tuple[int, int]
    extra: tuple[float, float]
    lost: float = 0

    def question(self, random, replicates):
        size = random.gammavariate(4, 1 / 4)
        means = [extra * size * random.gammavariate(8, 1 / 8) for extra in self.extra]
        return [
            (self.least[0] + poisson(random, means[0]), self.least[1] + poisson(random, means[1]))
            for _ in range(replicates)
        ]

    def truth(self, of_median):
        if of_median:
            return population_median(self)
        return (self.least[0] + self.extra[0]) / (self.least[1] + self.extra[1])


@dataclass(frozen=True)
class Scores:
    """A question's chance of success is beta-distributed, with `clustering` as the correlation it causes.

    `partial` of the answers are the mean of two tries. `shared` of the questions are as hard on both sides,
    which needs equal means.
    """

    baseline: float
    graph: float
    clustering: float = 0.3
    partial: float = 0
    shared: float = 0
    lost: float = 0

    def question(self, random, replicates):
        size = 1 / self.clustering - 1
        chances = [random.betavariate(mean * size, (1 - mean) * size) for mean in (self.baseline, self.graph)]
        if random.random() < self.shared:
            chances[0] = chances[1]
        return [tuple(self.answer(random, chance) for chance in chances) for _ in range(replicates)]

    def answer(self, random, chance):
        first = random.random() < chance
        return (first + (random.random() < chance)) / 2 if random.random() < self.partial else float(first)


def poisson(random, mean):
    count = 0
    while (mean := mean - random.expovariate(1)) > 0:
        count += 1
    return count


@cache
def population_median(model):
    random = Random(0)
    return median(b / g for _ in range(200_000) for b, g in model.question(random, 1) if g)


def sample(model, plan, random):
    while True:
        questions = [model.question(random, plan[1]) for _ in range(plan[0])]
        if model.lost:
            questions = [[pair for pair in pairs if random.random() >= model.lost] for pairs in questions]
        if sum(map(bool, questions)) >= MIN_QUESTIONS:
            return questions


def samples(model, plan, trials, seed):
    random = Random(f"{seed} {model} {plan}")
    return [sample(model, plan, random) for _ in range(trials)]


def coverage(intervals, truth):
    """The percentage of the intervals given that hold the truth."""
    return 100 * fmean(low <= truth <= high for low, high in filter(None, intervals))


def ratio_of(questions):
    return sum(b for pairs in questions for b, _ in pairs) / sum(g for pairs in questions for _, g in pairs)


def plain_jackknife(questions):
    totals = [tuple(map(sum, zip(*pairs, strict=True))) for pairs in questions]
    baseline, graph = map(sum, zip(*totals, strict=True))
    logs = [log((baseline - b) / (graph - g)) for b, g in totals]
    margin = exp(t_95(len(logs) - 1) * pstdev(logs) * sqrt(len(logs) - 1))
    return baseline / graph / margin, baseline / graph * margin


def ratio_cell(method, drawn, truth):
    intervals = [method(questions) for questions in drawn]
    width = median(high / low if low else float("inf") for low, high in filter(None, intervals))
    missing = intervals.count(None) / len(intervals)
    note = f", {missing:.0%} none" if missing >= 0.005 else ""
    return f"{coverage(intervals, truth):.1f} ({width:.1f}{note})"


def table(title, labels, rows, plans=PLANS):
    headers = [*labels, *(f"{questions}x{replicates}" for questions, replicates in plans)]
    print(f"{title}\n\n{tabulate(rows, headers, 'github', disable_numparse=True)}\n", flush=True)


def ratio_table(title, models, trials, seed, beside_jackknife):
    rows = []
    for name, model in models.items():
        drawn = [samples(model, plan, trials, seed) for plan in PLANS]
        methods = {"totals": ratio_of_totals_interval, "median": median_ratio_interval}
        if name in beside_jackknife:
            methods = {"totals, plain jackknife": plain_jackknife} | methods
        if name == "Calls with zeros":  # a median has no interval there
            del methods["median"]
        for label, method in methods.items():
            truth = model.truth(label == "median")
            rows.append([name, label, *(ratio_cell(method, cell, truth) for cell in drawn)])
    table(f"{title}: coverage in % (median of upper bound / lower bound)", ["Model", "Ratio"], rows)


def ratios(trials, seed):
    models = {
        "Base": Tokens(),
        "Base, 20% lost": Tokens(lost=0.2),
        "sd 0.3, 0.15, 0.15": Tokens(0.3, 0.15, 0.15),
        "sd 1.0, 0.8, 0.5": Tokens(1.0, 0.8, 0.5),
        "sd 0.5, 0.2, 0.6": Tokens(0.5, 0.2, 0.6),
        "Calls, 7 against 3": Calls((1, 1), (6, 2)),
        "Calls with zeros": Calls((0, 0), (3, 1)),
        "Calls, mostly 4 against 1": Calls((4, 1), (0.1, 0.1)),
    }
    ratio_table("Ratios", models, trials, seed, beside_jackknife=["Base"])


def runaways(trials, seed):
    models = {
        f"{share:.0%} of {side}": Tokens(runaways=(share * baseline, share * graph))
        for side, baseline, graph in [("graph", 0, 1), ("baseline", 1, 0), ("both", 1, 1)]
        for share in (0.02, 0.05)
    }
    ratio_table("Tenfold runaways", models, trials, seed, beside_jackknife=models)


def changes(trials, seed):
    """Two runs share each question's size and effect. B's graph side costs a fifth more, with sd 0.3."""

    def question(random, replicates):
        model = Tokens()
        baseline = random.gauss(10, model.questions)
        graph = baseline + random.gauss(0, model.effect)
        levels = (baseline, graph, baseline, graph + random.gauss(log(1.2) - 0.3**2 / 2, 0.3))
        return [fmean(model.session(random, level, 0) for _ in range(replicates)) for level in levels]

    rows = [["The graph's tokens"], ["The ratio"]]
    for count, replicates in PLANS:
        random = Random(f"{seed} changes {count} {replicates}")
        drawn = [[question(random, replicates) for _ in range(count)] for _ in range(trials)]
        rows[0].append(
            ratio_cell(lambda run: ratio_of_totals_interval([[(q[3], q[1])] for q in run]), drawn, 1.2)
        )
        both = [([[q[:2]] for q in run], [[q[2:]] for q in run]) for run in drawn]
        rows[1].append(ratio_cell(lambda runs: ratio_change_interval(*runs), both, 1 / 1.2))
    table(
        "Changes between two runs: coverage in % (median of upper bound / lower bound)", ["Change in"], rows
    )


def quality(trials, seed):
    models = {
        "0.99, 0.99": Scores(0.99, 0.99),
        "0.95, 0.95": Scores(0.95, 0.95, shared=0.5),
        "0.99, 0.95, clustered": Scores(0.99, 0.95, clustering=0.9),
        "0.9, 0.8, PARTIALs": Scores(0.9, 0.8, partial=0.8),
        "0.5, 0.5": Scores(0.5, 0.5, shared=0.5),
        "0.8, 0.6, clustered": Scores(0.8, 0.6, clustering=0.9),
        "0.6, 0.7, independent": Scores(0.6, 0.7, clustering=0.01),
        "0.9, 0.7, clustered, 20% lost": Scores(0.9, 0.7, clustering=0.9, partial=0.3, lost=0.2),
    }

    def cell(intervals, truth):
        return f"{coverage(intervals, truth):.1f} ({median(high - low for low, high in intervals):.2f})"

    means, differences = [], []
    for name, model in models.items():
        means.append([name])
        differences.append([name])
        for plan in PLANS:
            drawn = samples(model, plan, trials, seed)
            scores = ([[graph for _, graph in pairs] for pairs in questions] for questions in drawn)
            means[-1].append(cell(list(map(mean_score_interval, scores)), model.graph))
            intervals = list(map(score_difference_interval, drawn))
            differences[-1].append(cell(intervals, model.graph - model.baseline))
    table("The graph's mean score: coverage in % (median width)", ["Baseline, graph"], means)
    table("Score difference: coverage in % (median width)", ["Baseline, graph"], differences)


def lowest_pass_fail_coverage(count):
    """Exact. Coverage is at its lowest just outside one of the bounds."""
    intervals = [mean_score_interval([[1]] * k + [[0]] * (count - k)) for k in range(count + 1)]
    return 100 * min(
        sum(
            comb(count, k) * truth**k * (1 - truth) ** (count - k)
            for k, (low, high) in enumerate(intervals)
            if low <= truth <= high
        )
        for truth in (bound - 1e-9 for bound, _ in intervals if bound > 1e-9)
    )


def exact(trials, seed):
    lowest, count = min((lowest_pass_fail_coverage(count), count) for count in range(MIN_QUESTIONS, 101))
    print(f"Lowest exact coverage of a pass rate, 5 to 100 questions: {lowest:.1f}%, at {count} questions\n")


def dominance(trials, seed):
    plans = [(3, 1), (3, 3), *PLANS]
    rows = [["Base"], ["Base, with a runaway that moves the ratio 1.5-fold"], ["sd 1.0, 0.8, 0.5"]]
    for plan in plans:
        random = Random(f"{seed} dominance {plan}")
        alarms, found = [], []
        for _ in range(trials):
            first, *rest = calm = [Tokens().question(random, plan[1]) for _ in range(plan[0])]
            alarms.append(dominant_question(calm) is not None)
            for factors in [(10, 1), (1, 10)]:
                wild = [[(first[0][0] * factors[0], first[0][1] * factors[1]), *first[1:]], *rest]
                if abs(log(ratio_of(wild) / ratio_of(calm))) > log(1.5):
                    found.append((dominant_question(wild) or [None])[0] == 0)
        rows[0].append(f"{100 * fmean(alarms):.1f}")
        rows[1].append(f"{100 * fmean(found):.0f}" if found else "")
        wide = (
            [Tokens(1.0, 0.8, 0.5).question(random, plan[1]) for _ in range(plan[0])] for _ in range(trials)
        )
        rows[2].append(f"{100 * fmean(dominant_question(questions) is not None for questions in wide):.1f}")
    table("Runs in which a question is flagged as dominant, in %", ["Model"], rows, plans)


def planning(trials, seed, wanted=10):
    rows = []
    for label, method in [("totals", ratio_of_totals_interval), ("median", median_ratio_interval)]:
        for replicates in (1, 3):
            random = Random(f"{seed} planning {label} {replicates}")

            def reached(questions, method=method, replicates=replicates, random=random):
                low, high = method(sample(Tokens(), (questions, replicates), random))
                return 50 * (1 / low - 1 / high)

            # Half-widths shrink about with the root of the count, so a few corrections find the real need.
            need = 100
            for runs in (trials // 20, trials // 20, trials // 4):
                need = round(need * (median(reached(need) for _ in range(runs + 1)) / wanted) ** 2)
            widths, inside = [], []
            for plan in PLANS:
                pilots = samples(Tokens(), plan, max(2, trials // 8), seed)
                offered = (d for pilot in pilots for d in designs(pilot, wanted, label == "median"))
                chosen = [design for design in offered if design.replicates == replicates]
                if not chosen:
                    widths.append("")
                    inside.append("")
                    continue
                # Only to bound the running time: the largest plans land below the first decile anyway.
                deciles = quantiles([reached(min(design.questions, 2000)) for design in chosen], n=10)
                widths.append(f"{deciles[4]:.1f} ({deciles[0]:.0f}-{deciles[8]:.0f})")
                spans = [design.questions_range for design in chosen]
                inside.append(f"{coverage(spans, need):.0f}%")
            name = f"{label}, {replicates} per question ({need} needed)"
            rows += [[name, "half-width", *widths], ["", "range holds the need", *inside]]
    title = (
        f"Planning for {wanted} points, by pilot: the half-width reached, as median (10th-90th percentile)"
    )
    table(title, ["Plan", ""], rows)


if __name__ == "__main__":
    sections = {run.__name__: run for run in (ratios, runaways, changes, quality, exact, dominance, planning)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    options = parser.parse_args()
    if unknown := set(options.sections) - set(sections):
        parser.error(f"no section is named {min(unknown)}; choose from {', '.join(sections)}")
    for section in options.sections or sections:
        sections[section](options.trials, options.seed)

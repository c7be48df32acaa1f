"""Finds the pair behind each item, and makes the run's plan from those that were selected."""

import os
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

from ..errors import InputError
from ..experiment.plan import PairKey, Plan
from ..spec.questions import Declared, Location, declare, duplicate_ids
from ..spec.settings import Settings
from .files import QuestionItem

HOOKS = ("pytest_cbm_run_session", "pytest_cbm_grade", "pytest_cbm_record_usage", "pytest_cbm_run_finished")
# These options select by the outcomes of an earlier run.
_BY_OUTCOME = {"lf": "--lf", "stepwise": "--sw"}


@dataclass(frozen=True)
class Case:
    declared: Declared
    replicate: int

    @property
    def key(self) -> PairKey:
        return self.declared.question.id, self.replicate


def implementations(config: pytest.Config) -> dict[str, tuple[str, ...]]:
    def shown(name: str) -> str:
        return os.path.relpath(name, config.rootpath) if os.path.isabs(name) else name

    return {
        hook: tuple(sorted(shown(found.plugin_name) for found in getattr(config.hook, hook).get_hookimpls()))
        for hook in HOOKS
    }


def _skipped_by_mark(item: pytest.Item) -> bool:
    conditions = [
        c for mark in item.iter_markers("skipif") for c in mark.args or [mark.kwargs.get("condition")]
    ]
    return bool(item.get_closest_marker("skip")) or any(c and not isinstance(c, str) for c in conditions)


def _asks_a_question(test: pytest.Function) -> bool:
    # cbm_pair depends on the cbm_question fixture.
    return "cbm_question" in test.fixturenames or test.get_closest_marker("cbm_question") is not None


def _require(fixtures: list[str], name: str) -> None:
    if name not in fixtures:
        fixtures.append(name)


class Planner:
    plan: Plan

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self.replicates = settings.replicates
        self.problems: list[str] = []
        self.cases: dict[pytest.Item, Case] = {}
        self.planned: list[pytest.Item] = []
        self._config = config
        self._settings = settings
        self._declared: dict[object, Declared] = {}

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if self.replicates > 1 and _asks_a_question(metafunc.definition):
            _require(metafunc.fixturenames, "cbm_replicate")
            metafunc.parametrize("cbm_replicate", range(1, self.replicates + 1), ids="r{}".format)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            last_line = report.longreprtext.strip().rpartition("\n")[2].removeprefix("E ").strip()
            self.problems.append(
                f"{report.nodeid}: collection failed, so questions may be missing: {last_line}"
            )

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if isinstance(item, QuestionItem):
            self._declared[id(item.declared)] = item.declared
            self.cases[item] = Case(item.declared, item.replicate)
        elif isinstance(item, pytest.Function) and _asks_a_question(item):
            # A question is measured whether or not its test looks at the result.
            _require(item.fixturenames, "cbm_pair")
            try:
                self.cases[item] = self._python_case(item)
            except InputError as error:
                self.problems.append(str(error))

    def _python_case(self, item: pytest.Function) -> Case:
        path, line, _ = item.reportinfo()
        location = Location(os.path.relpath(path, self._config.invocation_params.dir), (line or 0) + 1)
        parameters = getattr(getattr(item, "callspec", None), "params", {})
        marks = list(item.iter_markers("cbm_question"))
        if len(marks) + ("cbm_question" in parameters) != 1:
            raise InputError(
                f"{location.of()}: {item.name} needs exactly one question, from one "
                "cbm_question marker or from parametrizing cbm_question."
            )
        raw = marks[0].args[0] if marks and marks[0].args else parameters.get("cbm_question")
        if marks and (len(marks[0].args) > 1 or (marks[0].kwargs and not isinstance(raw, str | None))):
            raise InputError(f"{location.of()}: cbm_question takes the question's text, then only keywords.")
        # The replicates of one test share a declaration. Any other item with the same id is a duplicate.
        others = {name: id(value) for name, value in parameters.items() if name != "cbm_replicate"}
        occurrence = (item.parent, item.originalname, tuple(others.items()))
        if occurrence not in self._declared:
            given = {"question": raw, **marks[0].kwargs} if marks and isinstance(raw, str | None) else raw
            self._declared[occurrence] = declare(given, location)
        return Case(self._declared[occurrence], parameters.get("cbm_replicate", 1))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None]:
        self.problems += duplicate_ids(self._declared.values())
        self.plan = self._plan(session.items)
        if self._config.getoption("collectonly") and self.problems:
            raise pytest.UsageError(str(InputError.listing(self.problems)))
        return (yield)

    def _plan(self, items: Sequence[pytest.Item]) -> Plan:
        selected = [item for item in items if item in self.cases]
        wanted = [item for item in selected if not _skipped_by_mark(item)]
        declared: dict[str, Declared] = {}
        pairs: dict[PairKey, pytest.Item] = {}
        not_applicable: dict[str, str] = {}
        problems = list(self.problems)
        for item in wanted:
            case = self.cases[item]
            question = case.declared.question
            if not question.applies or (self._settings.agent == "probe" and not question.target):
                why = "the probe needs a target" if question.applies else "it is declared so"
                not_applicable[question.id] = why
                item.add_marker(pytest.mark.skip(reason=f"does not apply, because {why}"), append=False)
            elif pairs.setdefault(case.key, item) is item:
                declared[question.id] = case.declared
            elif declared[question.id] is case.declared:
                problems.append(
                    f"{case.declared.location.of()}: the question {question.id!r} is given twice."
                )
        self.planned = list(pairs.values())
        if not pairs and not problems:
            problems.append(self._why_no_questions(not_applicable))
        return Plan(
            declared=tuple(declared.values()),
            pairs=tuple(pairs),
            not_applicable=not_applicable,
            subset=self._subset(len(selected), len(wanted)),
            picked_by_outcome=next(
                (flag for name, flag in _BY_OUTCOME.items() if self._config.getoption(name, False)), None
            ),
            problems=tuple(dict.fromkeys(problems)),
            hooks=implementations(self._config),
        )

    def _why_no_questions(self, not_applicable: dict[str, str]) -> str:
        if not_applicable:
            causes = " or ".join(sorted(set(not_applicable.values())))
            return f"There are no questions to measure: none applies, because {causes}."
        if self.cases:
            return "There are no questions to measure: all of them are deselected or skipped."
        return (
            "There are no questions to measure. Declare some in a *.cbm.yaml, *.cbm.jsonl or *.cbm.csv file "
            "that pytest collects, or with the cbm_question marker."
        )

    def _subset(self, selected: int, wanted: int) -> str | None:
        """What lies outside the given paths was never collected, so any narrower path makes a subset."""
        config, home = self._config, Path(self._settings.home)
        cwd = config.invocation_params.dir
        reasons = []
        from_user = config.args_source == pytest.Config.ArgsSource.ARGS
        if from_user and not any(home.is_relative_to(os.path.abspath(cwd / path)) for path in config.args):
            reasons.append(f"only {' '.join(config.args)}")
        if ignored := [a for a in config.invocation_params.args if str(a).startswith("--ignore")]:
            reasons.append(" ".join(map(str, ignored)))
        if selected < len(self.cases):
            reasons.append(f"{len(self.cases) - selected} of {len(self.cases)} pairs deselected")
        if wanted < selected:
            reasons.append(f"{selected - wanted} skipped by marks")
        return "; ".join(reasons) or None

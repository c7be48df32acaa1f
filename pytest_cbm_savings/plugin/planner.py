"""Finds the pair behind each item, and makes the run's plan from those that were selected."""

import os
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

import pytest

from ..analysis.looks import place_in_order
from ..errors import InputError
from ..options import find_settings
from ..records import Question, Subset, TrialKey
from ..run.collected import PLAN_VARIABLE, Collected
from ..settings import Settings
from ..spec.questions import Declared, Location, declare, duplicate_ids
from ..store.files import write_record
from .files import QuestionItem
from .subsets import ignored_paths, narrowed_paths, picked_by_outcome, skipped_by_mark

HOOKS = ("pytest_cbm_run_session", "pytest_cbm_grade", "pytest_cbm_record_usage", "pytest_cbm_run_finished")


@dataclass(frozen=True)
class Asked:
    """The trial behind one item."""

    declared: Declared
    replicate: int

    @property
    def key(self) -> TrialKey:
        return self.declared.question.id, self.replicate


def implementations(config: pytest.Config) -> dict[str, tuple[str, ...]]:
    def shown(name: str) -> str:
        return os.path.relpath(name, config.rootpath) if os.path.isabs(name) else name

    return {
        hook: tuple(sorted(shown(found.plugin_name) for found in getattr(config.hook, hook).get_hookimpls()))
        for hook in HOOKS
    }


def _asks_a_question(test: pytest.Function) -> bool:
    # cbm_pair and cbm_pairs depend on the cbm_question fixture.
    return "cbm_question" in test.fixturenames or test.get_closest_marker("cbm_question") is not None


def _overrides_our_fixture(test: pytest.Function) -> bool:
    # pytest has no public way to ask. Direct parametrization is a fixture of pytest's own.
    definitions = test._fixtureinfo.name2fixturedefs.get("cbm_question", ())
    return any(not found.func.__module__.startswith(("_pytest.", __package__)) for found in definitions)


def _require(fixtures: list[str], name: str) -> None:
    if name not in fixtures:
        fixtures.append(name)


class Planner:
    collected: Collected

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self.replicates = settings.replicates
        self.until_settled = settings.until_settled
        self.problems: list[str] = []
        self.asked: dict[pytest.Item, Asked] = {}
        self.items: Sequence[pytest.Item] = ()
        self.planned: set[pytest.Item] = set()
        self._skipped_modules: list[str] = []
        self._in_other_shards: set[TrialKey] = set()
        self._config = config
        self.settings = settings
        self._declared: dict[object, Declared] = {}

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if self.replicates > 1 and _asks_a_question(metafunc.definition):
            _require(metafunc.fixturenames, "cbm_replicate")
            metafunc.parametrize("cbm_replicate", range(1, self.replicates + 1), ids="r{}".format)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        module = self._config.rootpath / report.fspath
        if report.skipped and module.is_file() and b"cbm_question" in module.read_bytes():
            self._skipped_modules.append(report.fspath)
        if report.failed:
            last_line = report.longreprtext.strip().rpartition("\n")[2].removeprefix("E ").strip()
            self.problems.append(
                f"{report.nodeid}: collection failed, so questions may be missing: {last_line}"
            )

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if isinstance(item, QuestionItem):
            self._declared[id(item.declared)] = item.declared
            self.asked[item] = Asked(item.declared, item.replicate)
        elif isinstance(item, pytest.Function) and _asks_a_question(item):
            # A question is measured whether or not its test looks at the result.
            _require(item.fixturenames, "cbm_pairs")
            try:
                self.asked[item] = self._asked_by(item)
            except InputError as error:
                self.problems.append(str(error))

    def _asked_by(self, item: pytest.Function) -> Asked:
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
        if _overrides_our_fixture(item) and not isinstance(parameters.get("cbm_question"), Question):
            raise InputError(
                f"{location.of()}: questions are read at collection, so your own cbm_question fixture cannot "
                "build one. Parametrize cbm_question with Question objects."
            )
        if self.replicates > 1 and "cbm_replicate" not in parameters:
            raise InputError(f"{location.of()}: a unittest method cannot have replicates. Use a function.")
        # The replicates of one test share a declaration. Any other item with the same id is a duplicate.
        others = {name: id(value) for name, value in parameters.items() if name != "cbm_replicate"}
        occurrence = (item.parent, item.originalname, tuple(others.items()))
        if occurrence not in self._declared:
            given = {"question": raw, **marks[0].kwargs} if marks and isinstance(raw, str | None) else raw
            self._declared[occurrence] = declare(given, location)
        return Asked(self._declared[occurrence], parameters.get("cbm_replicate", 1))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        """A shard is dealt from the sorted pairs that remain, so that order plugins cannot change it."""
        yield
        if self.settings.shard:
            number, count = map(int, self.settings.shard.split("/"))
            keys = sorted({self.asked[item].key for item in items if self._due(item)})
            self._in_other_shards = set(keys) - set(keys[number - 1 :: count])
            gone = [i for i in items if i in self.asked and self.asked[i].key in self._in_other_shards]
            items[:] = filterfalse(set(gone).__contains__, items)
            self._config.hook.pytest_deselected(items=gone)

    def _due(self, item: pytest.Item) -> bool:
        case = self.asked.get(item)
        return bool(case and not skipped_by_mark(item) and not self._why_not(case.declared.question))

    def _why_not(self, question: Question) -> str | None:
        if not question.applies:
            return "it is declared so"
        return "the probe needs a target" if self.settings.agent == "probe" and not question.target else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None]:
        self.problems += duplicate_ids(self._declared.values())
        if self.settings.until_settled:
            self._put_in_seeded_order(session.items)
        self.collected = self._collect(session.items)
        if path := os.environ.get(PLAN_VARIABLE):
            write_record(Path(path), self.collected, durable=False)
        if self._config.getoption("collectonly") and self.problems:
            raise pytest.UsageError(str(InputError.listing(self.problems)))
        return (yield)

    def _put_in_seeded_order(self, items: list[pytest.Item]) -> None:
        """After every plugin that orders tests. Tests that ask no question keep their places."""

        def place(item: pytest.Item) -> tuple[bytes, int]:
            question_id, replicate = self.asked[item].key
            return place_in_order(question_id, self.settings.seed), replicate

        ordered = iter(sorted((item for item in items if item in self.asked), key=place))
        items[:] = [next(ordered) if item in self.asked else item for item in items]

    def _collect(self, items: Sequence[pytest.Item]) -> Collected:
        selected = [item for item in items if item in self.asked]
        wanted = [item for item in selected if not skipped_by_mark(item)]
        declared: dict[str, Declared] = {}
        pairs: dict[TrialKey, pytest.Item] = {}
        not_applicable: dict[str, str] = {}
        problems = list(self.problems)
        for item in wanted:
            case = self.asked[item]
            question = case.declared.question
            if why := self._why_not(question):
                not_applicable[question.id] = why
                item.add_marker(pytest.mark.skip(reason=f"does not apply, because {why}"), append=False)
            elif pairs.setdefault(case.key, item) is item:
                declared[question.id] = case.declared
            elif declared[question.id] is case.declared:
                problems.append(
                    f"{case.declared.location.of()}: the question {question.id!r} is given twice."
                )
        self.items, self.planned = items, set(pairs.values())
        problems += self._overlooked_settings(wanted)
        if not pairs and not problems:
            problems.append(self._why_no_questions(not_applicable))
        return Collected(
            declared=tuple(declared.values()),
            trials=tuple(pairs),
            not_applicable=not_applicable,
            subset=self._subset(len(selected), len(wanted)),
            picked_by_outcome=picked_by_outcome(self._config),
            problems=tuple(dict.fromkeys(problems)),
            hooks=implementations(self._config),
            elsewhere=tuple(self._in_other_shards if self.settings.shard else self._deselected(selected)),
        )

    def _deselected(self, selected: Sequence[pytest.Item]) -> set[TrialKey]:
        return {self.asked[item].key for item in self.asked.keys() - selected if self._due(item)}

    def _overlooked_settings(self, items: Sequence[pytest.Item]) -> Iterator[str]:
        """Questions must not be measured without the gates that stand beside them."""
        cwd = self._config.invocation_params.dir
        for directory in sorted({item.path.parent for item in items}):
            if (nearest := find_settings(directory)) and nearest.parent != Path(self.settings.home):
                yield (
                    f"{os.path.relpath(nearest, cwd)}: these settings would not apply to the questions "
                    f"beside them. Measure them by themselves: pytest {os.path.relpath(nearest.parent, cwd)}"
                )

    def _why_no_questions(self, not_applicable: dict[str, str]) -> str:
        if self._in_other_shards:
            return f"Shard {self.settings.shard} is empty: there are more shards than pairs."
        if not_applicable:
            causes = " or ".join(sorted(set(not_applicable.values())))
            return f"There are no questions to measure: none applies, because {causes}."
        if self.asked:
            return "There are no questions to measure: all of them are deselected or skipped."
        return (
            "There are no questions to measure. Declare some in a *.cbm.yaml, *.cbm.jsonl or *.cbm.csv file "
            "that pytest collects, or with the cbm_question marker."
        )

    def _subset(self, selected: int, wanted: int) -> Subset:
        return Subset(
            paths=narrowed_paths(self._config, Path(self.settings.home)),
            ignored=ignored_paths(self._config),
            skipped_modules=tuple(self._skipped_modules),
            deselected=len(self.asked) - selected - len(self._in_other_shards),
            collected=len(self.asked),
            skipped_by_marks=selected - wanted,
        )

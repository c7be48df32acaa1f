"""Question files as pytest collects them: one item for each trial."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from ..errors import InputError
from ..names import PLANNER, RUNNER
from ..spec.question_files import read_questions
from ..spec.questions import Declared


class QuestionFile(pytest.File):
    def collect(self) -> Iterator["QuestionItem"]:
        planner = self.config.pluginmanager.get_plugin(PLANNER)
        try:
            questions = read_questions(
                self.path, os.path.relpath(self.path, self.config.invocation_params.dir)
            )
        except InputError as error:
            if not planner:
                raise self.CollectError(str(error)) from error
            planner.problems.append(str(error))
            return
        replicates = planner.replicates if planner else 1
        for declared in questions:
            for replicate in range(1, replicates + 1):
                # A name with brackets would break --lf.
                name = f"{declared.question.id}-r{replicate}" if replicates > 1 else declared.question.id
                yield QuestionItem.from_parent(self, name=name, declared=declared, replicate=replicate)


class QuestionItem(pytest.Item):
    """It passes when its pairs were validly measured. A wrong answer is data, for the gates to judge."""

    fixturenames = ("cbm_pair",)

    def __init__(self, *, declared: Declared, replicate: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.declared = declared
        self.replicate = replicate

    def setup(self) -> None:
        # In set-up, so that infrastructure trouble is an ERROR.
        runner = self.config.pluginmanager.get_plugin(RUNNER)
        assert runner
        runner.pairs(self)

    def runtest(self) -> None:
        pass

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.declared.location.line - 1, self.name

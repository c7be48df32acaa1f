from textwrap import dedent

import pytest

from pytest_cbm_savings.records import Question
from pytest_cbm_savings.source import Source
from pytest_cbm_savings.truth.derivation import Lapsed, derive


@pytest.fixture
def source_of():
    return lambda files: Source(files, lambda path: dedent(files[path]).encode())


@pytest.fixture
def expected(source_of):
    """The derived `expect`, or `None` if the question lapses."""

    def expected(files, kind, symbol, **more):
        (result,) = derive([Question("Q", target={"kind": kind, "symbol": symbol, **more})], source_of(files))
        return None if isinstance(result, Lapsed) else result.expect

    return expected

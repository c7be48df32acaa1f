from textwrap import dedent

import pytest

from pytest_cbm_savings.source import Source


@pytest.fixture
def source_of():
    return lambda files: Source(files, lambda path: dedent(files[path]).encode())

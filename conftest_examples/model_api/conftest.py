"""Listens to usage as it arrives, as one would to feed a dashboard."""

import json
from collections import Counter

spent = Counter()


def pytest_cbm_record_usage(row):
    if row.window == "full_session" and row.total_tokens is not None:
        spent[row.condition] += row.total_tokens


def pytest_cbm_run_finished(directory):
    (directory / "spent.json").write_text(json.dumps(spent))

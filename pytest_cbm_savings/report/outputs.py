"""The files of a run directory that are derived from its records."""

from collections.abc import Callable

from ..analysis.summary import Summary
from ..records import Run
from ..store.directory import RunDirectory
from ..store.files import to_json, write_text
from ..store.usage import usage_csv
from . import markdown
from .view import view_of


def _usage(run: Run, counted: bool) -> str:
    return usage_csv((pair for pair in run.pairs if pair.counted == counted), run.manifest.repository.sha)


# Excluded pairs have a file of their own, so that a sum over usage.csv cannot take in half a pair.
OUTPUTS: dict[str, Callable[[Run, Summary], str]] = {
    "usage.csv": lambda run, _: _usage(run, counted=True),
    "usage_excluded.csv": lambda run, _: _usage(run, counted=False),
    "summary.json": lambda _, summary: to_json(summary),
    "report.md": lambda _, summary: markdown.render(view_of(summary)),
}


def write_outputs(directory: RunDirectory, run: Run, summary: Summary) -> None:
    for name, render in OUTPUTS.items():
        write_text(directory.path / name, render(run, summary))

"""The method's fixed names."""

from typing import Literal, get_args

Condition = Literal["graph", "baseline"]
Window = Literal["full_session", "answering"]
Outcome = Literal["answered", "empty_answer", "budget_spent", "context_overflow", "timed_out", "failed"]
Verdict = Literal["PASS", "PARTIAL", "FAIL", "not_applicable", "ungraded"]
GradedBy = Literal["hook", "judge", "expect", "person"]
# A question's id and a replicate.
PairKey = tuple[str, int]

CONDITIONS: tuple[Condition, ...] = get_args(Condition)
WINDOWS: tuple[Window, ...] = get_args(Window)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
SCORES = {"PASS": 1.0, "PARTIAL": 0.5, "FAIL": 0.0}
DIMENSIONS = ("definition", "relationship", "retrieval", "architecture", "cross-cutting")
GRAPH_TOOLS = (
    "search_graph",
    "trace_path",
    "query_graph",
    "get_code_snippet",
    "get_architecture",
    "search_code",
)
FILE_TOOLS = ("list_files", "grep", "read_file")
RUN_FORMAT = "pytest-cbm-savings run"


# Each value of the `aggregation` setting, as the manifest words it.
AGGREGATIONS = {"totals": "ratio of totals", "median": "median of pair ratios"}
# The format of a manifest that stands in for the one that a usage CSV lacks.
CSV_FORMAT = "usage CSV"
# The words by which a record is read, which redaction must leave whole.
FIXED_NAMES = (*CONDITIONS, *WINDOWS, *VERDICTS, *DIMENSIONS, *get_args(Outcome), RUN_FORMAT)

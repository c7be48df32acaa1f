"""The method's fixed names."""

from typing import Literal, get_args

# The two places in a pair. Any condition but the baseline takes the graph's.
Side = Literal["graph", "baseline"]
Window = Literal["full_session", "answering"]
Outcome = Literal["answered", "empty_answer", "budget_spent", "context_overflow", "timed_out", "failed"]
GradeName = Literal["PASS", "PARTIAL", "FAIL", "not_applicable", "ungraded"]
GradedBy = Literal["hook", "judge", "expect", "person"]
# A question's id and a replicate.
TrialKey = tuple[str, int]

BASELINE = "baseline"
SIDES: tuple[Side, ...] = get_args(Side)
WINDOWS: tuple[Window, ...] = get_args(Window)
VERDICTS: tuple[GradeName, ...] = get_args(GradeName)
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
# The words by which a record is read, which redaction must leave whole.
FIXED_NAMES = (*SIDES, *WINDOWS, *VERDICTS, *DIMENSIONS, *get_args(Outcome), RUN_FORMAT)

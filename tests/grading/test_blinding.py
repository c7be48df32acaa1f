import pytest

from pytest_cbm_savings.grading.blinding import Blinder
from pytest_cbm_savings.records import Question
from pytest_cbm_savings.source import Source

FILES = {
    "src/flask/app.py": "class Flask:\n    def run(self): ...\n",
    "src/flask/json/__init__.py": "def dumps(): ...\n",
    "web/my-app/index.ts": "function boot() {}\n",
    "pkg/db/conn.go": "func Open() {}\n",
    "docs/grep.rst": "",
    "tests/flask.src.py": "",
}


def blind(answer, question="How?", files=FILES):
    source = Source(files, lambda path: files[path].encode())
    return Blinder(source, "flask", "flask").blind(Question(question), answer)


@pytest.mark.parametrize(
    ("answer", "seen"),
    [
        ("`flask.src.flask.app.Flask.run`.", "`Flask.run (src/flask/app.py)`."),
        ("flask.src.flask.json.dumps", "dumps (src/flask/json/__init__.py)"),
        (
            "flask.web.my-app.boot and flask.pkg.db.Open",
            "boot (web/my-app/index.ts) and Open (pkg/db/conn.go)",
        ),
        ("flask.src.flask.app.Flask (src/flask/app.py):", "Flask (src/flask/app.py):"),
        ("search_graph/search_code, Grep/Read and Glob", "[tool]/[tool], [tool]/[tool] and [tool]"),
        ("_trace_path_ or mcp__codebase-memory-mcp__search_graph", "_[tool]_ or [tool]"),
        (
            "Using the CBM graph, a graph query: (a)-[:CALLS]->(b)",
            "Using the [tool], a [tool]: (a)-[:[tool]]->(b)",
        ),
        ("`grep -rn x src/`", "`[tool] -rn x src/`"),
        ("in flask.src.flask.app", "in src/flask/app.py"),
        ("/tmp/cbm-000000000123/g01/flask/src/flask/app.py:3", "src/flask/app.py:3"),
        ("[a](file:///private/tmp/cbm-000000000123/b02/flask/docs/grep.rst)", "[a](docs/grep.rst)"),
        ("under /var/x/cbm-000000000123/b01/flask, or ../g01/flask/pkg", "under ., or pkg"),
        (
            "`search_graph`, mcp__cbm__trace_path, cbm_query_graph, mcp_cbm_search_code",
            "[tool], " * 3 + "[tool]",
        ),
        (r"get\_code\_snippet(qualified_name='x') gave", "[tool] gave"),
        (
            "I ran rg, Grep and read_file, and the Read tool.",
            "I ran [tool], [tool] and [tool], and the [tool].",
        ),
        (
            "The graph has CALLS edges, says CBM's knowledge graph.",
            "The [tool] has [tool], says [tool]'s [tool].",
        ),
    ],
)
def test_what_tells_the_condition_is_removed(answer, seen):
    assert blind(answer) == seen


@pytest.mark.parametrize(
    "answer",
    [
        "flask.Flask and flask.json.dumps are public, as is flask.src.py",
        "Read docs/grep.rst, which has a glob, a call graph and self.read_file(x).",
        "parsed, merge, target, my_read_file and grep_it are no tools",
        r"the WSGI relationship calls the graph of parents, by re.sub(r'a\_b')",
    ],
)
def test_content_is_left_alone(answer):
    assert blind(answer) == answer


def test_a_name_of_the_question_or_the_source_is_content():
    assert blind("read_file calls search_code", "What does read_file call?") == "read_file calls [tool]"
    files = {"a.py": "def search_code(): ...\nclass Graph: ...\n"}
    assert blind("search_code walks the graph; mcp__cbm__search_code said so", files=files) == (
        "search_code walks the graph; [tool] said so"
    )


def test_blocks_that_claim_the_same_look_the_same():
    by_graph = "So.\n```answer\nflask.src.flask.app.Flask.run\nflask.pkg.db.Open\ntrace_path failed\n```"
    by_files = (
        "So.\n\n~~~answer\n- `conn.go::Open` (line 1)\n- ripgrep failed\n- app.py:2::Flask.run()\n~~~\n"
    )
    seen = "So.\n\n```answer\npkg/db/conn.go::Open\nsrc/flask/app.py::Flask.run\n[tool] failed\n```"
    assert blind(by_graph) == blind(by_files) == seen


def test_code_that_is_quoted_inside_the_block_stays_whole():
    code = "def run(self):\n    if self.ready:\n        go()\n    go()\n    go()"
    assert code in blind(f"```answer\n{code}\n```")

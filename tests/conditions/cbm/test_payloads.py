"""CBM's replies in both output styles, from recordings and from written samples."""

import json
import random

import pytest

from pytest_cbm_savings.conditions.servers.cbm import payloads

from support.project import shared

STYLES = ["0.10.8", "lean-output-343555cc"]


def recorded(style, name):
    return json.loads(shared(f"cbm-recordings/{style}/cli/{name}.json").read_text())["stdout"]


def found(style, name):
    return payloads.table(recorded(style, name), "results")


@pytest.mark.parametrize("style", STYLES)
class TestRecordings:
    @pytest.mark.parametrize("name", ["search_graph", "search_graph-format-json"])
    def test_a_definition_is_told_from_files_and_modules_of_like_name(self, style, name):
        (row,) = payloads.definitions(found(style, name), "PluginManager")
        qualified = "srv-run-graph.src.pluggy._manager.PluginManager"
        assert (row["qn"], row["file"], row["lines"]) == (qualified, "src/pluggy/_manager.py", "66-525")
        assert payloads.definitions(found(style, name), "test_pluginmanager") == []

    def test_flat_rows(self, style):
        (row,) = payloads.definitions(found(style, "search_graph-bm25"), "register")
        assert row["lines"] == "110-159"

    @pytest.mark.parametrize("name", ["search_graph-zero", "search_graph-zero-format-json"])
    def test_no_rows(self, style, name):
        assert payloads.table(recorded(style, name), "results") == []

    def test_text_and_json_traces_agree(self, style):
        text, as_json = (
            sorted(row["qn"] for row in payloads.table(recorded(style, name), "callees"))
            for name in ("trace_path", "trace_path-format-json")
        )
        assert text == as_json
        assert len(text) == 7

    def test_projects(self, style):
        (project,) = payloads.table(recorded(style, "list_projects"), "projects")
        assert (project["name"], project["root_path"]) == ("srv-run-graph", "/srv/run/graph")

    def test_a_snippet_has_the_same_source_in_both_styles(self, style):
        snippet = payloads.fields(recorded(style, "get_code_snippet"))
        assert (
            snippet["source"].rstrip()
            == json.loads(recorded(STYLES[0], "get_code_snippet"))["source"].rstrip()
        )
        assert int(snippet["start_line"]) == 110


def test_factored_prefixes_and_quoted_cells():
    text = """\
rows_refs: 2  (cols: id prefix)
  0 src/shop/
  1 "my dir/a.py"
rows_ref_rule: @N+suffix=prefix+suffix
rows: 3  (cols: c.name c.file_path)
  total @0+cart.py
  "@0+literal" @1+
  - "say \\"hi\\".py"
total: 3
"""
    assert [tuple(row.values()) for row in payloads.table(text, "rows")] == [
        ("total", "src/shop/cart.py"),
        ("@0+literal", "my dir/a.py"),
        ("", 'say "hi".py'),
    ]


def test_any_cell_survives():
    pick = random.Random(2).choice
    rows = [["".join(pick('ab "\\é-(:') for _ in range(pick([1, 6]))) for _ in range(3)] for _ in range(300)]
    lines = [
        "  " + " ".join(c if c.isalpha() else json.dumps(c, ensure_ascii=False) for c in row) for row in rows
    ]
    text = "\n".join(["rows: 300  (cols: a b c)", *lines])
    assert [list(row.values()) for row in payloads.table(text, "rows")] == rows


@pytest.mark.parametrize(
    "text", ["", "{", '{"total": 1}', "results: 2  (cols: a)\n  x\ntotal: 2", "results: 1  (cols: a b)\n  x"]
)
def test_an_unknown_shape_is_an_error_and_never_an_empty_result(text):
    with pytest.raises(payloads.UnknownShape):
        payloads.table(text, "results")


def test_a_page_of_a_query_in_the_form_of_0_12():
    page = {"columns": ["name", "line"], "rows": [["a", "4"], ["b", "9"]], "returned": 2, "total": 5}
    text = json.dumps(page | {"has_more": True, "truncated": True, "next_cursor": "q1.x", "next_offset": 2})
    assert payloads.table(text, "rows") == [{"name": "a", "line": "4"}, {"name": "b", "line": "9"}]
    assert payloads.next_offset(text, 0, 2) == 2


@pytest.mark.parametrize(
    ("ending", "following"),
    [
        ("has_more: true\nnext_offset: 7\n", 7),
        ("has_more: true\n", 6),
        ("has_more: false\n", None),
        ("", None),
    ],
)
def test_where_the_next_page_begins(ending, following):
    assert payloads.next_offset(f"rows: 1  (cols: a)\n  x\ntotal: 9\n{ending}", 5, 1) == following


def test_a_page_that_leads_nowhere_is_an_error():
    with pytest.raises(payloads.UnknownShape):
        payloads.next_offset("rows: 0  (cols: a)\nhas_more: true\n", 5, 0)

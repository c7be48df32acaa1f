import base64

import pytest
from mcp import types

from pytest_cbm_savings.conditions.servers.content import text_of


def text(words):
    return {"type": "text", "text": words}


def resource(**content):
    return {"type": "resource", "resource": {"uri": "graph://1", **content}}


BLOB = base64.b64encode(b"a.py").decode()


@pytest.mark.parametrize(
    ("content", "structured", "shown"),
    [
        ([text("1 match")], {"file": "a.py"}, '1 match\n{"file":"a.py"}'),
        ([text("1 match")], {"a.py": 1}, '1 match\n{"a.py":1}'),
        ([text("1 match")], {"line": 1}, '1 match\n{"line":1}'),
        ([text("1 match")], {"summary": "1 match", "file": "a.py"}, '{"summary":"1 match","file":"a.py"}'),
        ([], {"file": "é.py"}, '{"file":"é.py"}'),
        ([], {}, "{}"),
        ([text("none")], {}, "none"),
        ([text('{\n "n": 1, "f": "\\u00e9"\n}')], {"f": "é", "n": 1}, '{\n "n": 1, "f": "\\u00e9"\n}'),
        ([text("not found")], {"error": "not found"}, "not found"),
        ([text("3")], {"result": 3}, "3"),
        ([text('{"n": 1}'), text('{"n": 1}')], {"result": [{"n": 1}, {"n": 1}]}, '{"n": 1}\n{"n": 1}'),
        ([text("f is at a.py:12")], {"name": "f", "file": "a.py", "line": 12}, "f is at a.py:12"),
        ([resource(text="a.py")], None, "[graph://1]\na.py"),
        ([resource(text='{"n": 1}')], {"n": 1}, '[graph://1]\n{"n": 1}'),
        ([text("a.py"), resource(text="a.py")], None, "a.py\n[graph://1]"),
        ([resource(blob=BLOB, mimeType="text/x-python")], None, "[graph://1]\na.py"),
        ([resource(blob=BLOB, mimeType="application/zip")], None, "[graph://1: not text, not shown]"),
        (
            [{"type": "resource_link", "uri": "file:///a.py", "name": "f", "description": "Defined here"}],
            None,
            "[file:///a.py] f Defined here",
        ),
        ([{"type": "image", "data": BLOB, "mimeType": "image/png"}], None, "[image/png, not shown]"),
    ],
)
def test_all_that_is_textual_is_shown_once(content, structured, shown):
    result = types.CallToolResult.model_validate({"content": content, "structuredContent": structured})
    assert text_of(result) == shown

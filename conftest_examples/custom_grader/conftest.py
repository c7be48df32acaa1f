"""A stricter grader for retrieval: the answer must quote the whole function, as it stands at the commit."""

import ast

from pytest_cbm_savings import Grade


def pytest_cbm_grade(question, answer, source, default):
    if question.dimension != "retrieval" or default.verdict != "PASS":
        return None
    (path,) = question.expect["cites"]
    definitions = (
        node for node in ast.walk(ast.parse(source.text(path))) if isinstance(node, ast.FunctionDef)
    )
    function = next(node for node in definitions if node.name == question.target["symbol"])
    lines = source.lines(path)[function.lineno - 1 : function.end_lineno]
    quoted = sum(line.strip() in answer for line in lines)
    return Grade("PASS" if quoted == len(lines) else "PARTIAL", f"quotes {quoted} of {len(lines)} lines")

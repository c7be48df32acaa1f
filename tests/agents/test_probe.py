import asyncio
import json
import re

import pytest

from pytest_cbm_savings.agents.probe import reader
from pytest_cbm_savings.agents.probe.on_files import FileStrategy
from pytest_cbm_savings.agents.probe.on_graph import GraphStrategy
from pytest_cbm_savings.agents.probe.strategy import answer
from pytest_cbm_savings.conditions.file_tools.tools import run_file_tool
from pytest_cbm_savings.conditions.file_tools.view import FileView
from pytest_cbm_savings.conditions.servers.cbm.payloads import UnknownShape
from pytest_cbm_savings.records import ToolResult

from support.repository import write

FILES = {
    "shop/long.py": "def long_caller(\n    x,\n) -> int:\n"
    + "    x += 1\n" * 200
    + "    return reserve(x)\n",
    "shop/twin.py": "class Other:\n    def total(self):\n        return 'the other total'\n\n\nreserve(1)\n",
}


def block(*lines):
    return "\n".join(["```answer", *lines, "```"])


def ask(project, *targets):
    # With an `expect` of its own, a question is asked even if the source does not prove one.
    questions = [
        {"id": f"q{n}", "question": "Q", "target": target, "expect": {"facts": ["?"]}}
        for n, target in enumerate(targets)
    ]
    project.write({"questions.cbm.yaml": json.dumps(questions)})
    run = project.run("--cbm-agent=probe")
    return [
        {side: s["answer"] for side, s in pair["sessions"].items()} for _, pair in sorted(run.pairs.items())
    ]


def test_both_strategies_find_the_same_facts_without_any_expectation(project):
    project.commit(FILES)
    method, by_file, source, long_source, callers, constant = ask(
        project,
        {"kind": "definition", "symbol": "Cart.total"},
        {"kind": "source", "symbol": "total", "file": "shop/twin.py"},
        {"kind": "source", "symbol": "quote"},
        {"kind": "source", "symbol": "long_caller"},
        {"kind": "callers", "symbol": "reserve"},
        {"kind": "definition", "symbol": "RATE"},
    )
    for side in ("graph", "baseline"):
        assert method[side] == "Cart.total is defined in shop/cart.py:8.\n\n" + block(
            "shop/cart.py::Cart.total"
        )
        assert by_file[
            side
        ] == "shop/twin.py:2\n```\n    def total(self):\n        return 'the other total'\n```\n\n" + block(
            "shop/twin.py::total"
        )
        assert "        )\n    return 0\n```\n" in source[side]
        assert long_source[side].startswith(f"shop/long.py:1\n```\n{FILES['shop/long.py']}```")
        assert "shop/long.py::long_caller" in callers[side]
        assert "shop/twin.py" not in callers[side]
    assert constant["baseline"].startswith("RATE is defined in shop/prices.py:1.")


def test_each_step_counts_everything_that_a_model_would_have_been_sent(project):
    def count(value):
        text = (
            value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
        )
        return len(re.findall(r"\w+|[^\w\s]+", text))

    run = project.run("--cbm-agent=probe", "-k", "callers")
    for own in [*run.manifest["conditions"], run.manifest["baseline"]]:
        side = own["name"]
        context = count(run.manifest["answer_request"])
        context += (
            count(run.manifest["controls"]["system-prompt"])
            + count(own["instructions"])
            + count(own["tools"])
        )
        sent = written = 0
        for line in (
            (run.directory / f"pairs/callers-r1-probe-standin/{side}.transcript.jsonl")
            .read_text()
            .splitlines()
        ):
            event = json.loads(line)
            calls = [
                {"name": call["name"], "arguments": call["arguments"]} for call in event.get("calls", ())
            ]
            size = count(event.get("text", "")) + sum(map(count, calls))
            if event["event"] == "reply":
                sent, written = sent + context, written + size
            context += size
        assert run.used(side)[:2] == (sent, written)


def test_a_question_without_a_target_does_not_apply(project):
    project.write({"more.cbm.yaml": "- Why?"})
    run = project.run("--cbm-agent=probe")
    run.counts(passed=2, skipped=1)
    assert "Does not apply, and in no figure: 1 because the probe needs a target." in run.text
    project.run("--cbm-agent=probe", "more.cbm.yaml").assert_refused("no questions to measure")


def test_a_reply_that_the_probe_cannot_read_is_an_error_and_not_a_wrong_answer(project):
    garbling = project.faulty_cbm("""
        def query_graph(self, project, arguments):
            if "CALLS" in arguments["query"]:
                return "a new format"
            return super().query_graph(project, arguments)
        """)
    run = project.run("--cbm-agent=probe", garbling)
    run.counts(passed=1, errors=1)
    assert run.summary["excluded"][0]["kind"] == "unreadable CBM reply"


OTHER_LANGUAGES = {
    "a.js": "class Basket {\n  weigh() {\n    return grams(1);\n  }\n}\n",
    "A.java": "class A {\n  int save(int n) throws IOException {\n    return grams(n);\n  }\n}\n",
    "a.c": "static int\nparse(int a,\n      int b)\n{\nagain:\n    return grams(a);\n}\n",
    "a.py": 'def grams(n): ...\n\n\ndef doc():\n    x = """\nflush left\n"""\n    return grams(x)\n',
}


def test_the_file_strategy_is_no_straw_man_in_other_languages(project):
    project.commit(OTHER_LANGUAGES)
    names = {"weigh": "a.js:2", "save": "A.java:2", "parse": "a.c:2", "doc": "a.py:4"}
    targets = [{"kind": "source", "symbol": name} for name in names]
    *sources, callers = (
        answers["baseline"] for answers in ask(project, *targets, {"kind": "callers", "symbol": "grams"})
    )
    for place, source in zip(names.values(), sources, strict=True):
        assert source.startswith(place)
        assert "return grams" in source
    assert callers == block("A.java::A.save", "a.c::parse", "a.js::Basket.weigh", "a.py::doc")


def test_the_graph_strategy_checks_that_a_snippet_is_of_the_symbol_asked_for(project):
    careless = project.faulty_cbm("""
        def get_code_snippet(self, project, arguments):
            name = {"reserve": "quote"}.get(arguments["qualified_name"], arguments["qualified_name"])
            return super().get_code_snippet(project, {"qualified_name": name})
        """)
    question = {
        "question": "Q",
        "expect": {"cites": ["shop/stock.py"]},
        "target": {"kind": "source", "symbol": "reserve"},
    }
    project.write({"questions.cbm.yaml": json.dumps([question])})
    assert project.run("--cbm-agent=probe", careless).summary["quality"]["graph"]["mean"] == 1


def answer_of(steps, reply):
    try:
        calls = next(steps)
        for _ in range(50):
            calls = steps.send([reply(tool, arguments) for tool, arguments in calls])
    except StopIteration as finished:
        return finished.value
    raise AssertionError("the strategy does not end")


def from_files(root, files, kind, symbol):
    write(root, files)
    view = FileView(root.resolve(), files)
    steps = answer(FileStrategy(), "Q", {"kind": kind, "symbol": symbol})
    return answer_of(steps, lambda tool, arguments: asyncio.run(run_file_tool(view, tool, arguments)))


@pytest.mark.parametrize(
    "code",
    [
        "export const f: Handler = (c) => {\n  return grams(c)\n}",
        "export const f: (c: C) => R = (c) => {\n  return grams(c)\n}",
        "export const f: <T>(\n  c: T\n) => R = (c) => {\n  return grams(c)\n}",
        "export const f = <\n  T = any\n>({\n  c,\n}: Options<T>): R => {\n  return grams(c)\n}",
        "export const f: Handler = wrap((c) => {\n  return grams(c)\n})",
    ],
)
def test_the_file_strategy_finds_a_function_in_a_typed_constant(tmp_path, code):
    files = {"a.ts": f"// A\n{code}\nexport const g = 1\n", "b.js": "const f = require('./a')\n"}
    assert from_files(tmp_path, files, "definition", "f").startswith("f is defined in a.ts:2.")
    assert from_files(tmp_path, files, "source", "f").startswith(f"a.ts:2\n```\n{code}\n```")
    assert from_files(tmp_path, files, "callers", "grams") == block("a.ts::f")


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("a.rs", '\npub(crate) static MAX: &[u8] = b"";'),
        ("a.go", "\nvar MAX []int = nil"),
        ("a.go", "const (\n\tMAX Kind = iota\n)"),
        ("a.py", "\nMAX: Annotated[int, Field(gt=0)] = 3"),
        ("a.c", '\nstatic const char *MAX[] = {"a"};'),
        ("A.java", "class A {\n  private static final List<String> MAX = null;\n}"),
    ],
)
def test_the_file_strategy_finds_typed_constants(tmp_path, file, code):
    files = {file: code, "use.py": "f(\n    MAX=1,\n)\nif MAX == 2: ...\n"}
    assert from_files(tmp_path, files, "definition", "MAX").startswith(f"MAX is defined in {file}:2.")


def test_the_file_strategy_follows_a_search_to_its_last_page(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_MAX_HITS", 2)
    files = {"a.py": "".join(f"def f{n}():\n    grams()\n" for n in range(5))}
    assert from_files(tmp_path, files, "callers", "grams").count("a.py::") == 5


def from_graph(tmp_path, kind, reply):
    steps = answer(GraphStrategy("p", tmp_path), "Q", {"kind": kind, "symbol": "f"})
    return answer_of(steps, lambda _, arguments: ToolResult(reply(arguments)))


@pytest.mark.parametrize(
    ("kind", "header", "row"),
    [
        ("callers", "rows: 1  (cols: c.name c.file_path)", "g {}.py"),
        ("definition", "results: 1  (cols: qn label file lines)", "p.f Function {}.py 1-2"),
    ],
)
def test_the_graph_strategy_reads_every_page(tmp_path, kind, header, row):
    def page(arguments):
        at = arguments.get("offset", 0)
        return f"{header}\n  {row.format(at)}\nhas_more: {json.dumps(at < 2)}\nnext_offset: {at + 1}\n"

    assert re.findall(r"(\d\.py)::", from_graph(tmp_path, kind, page)) == ["0.py", "1.py", "2.py"]


SNIPPET = "name: f\nqualified_name: p.f\nlabel: Function\nfile_path: a.py\n"


@pytest.mark.parametrize(
    "first",
    [
        None,
        f"{SNIPPET}start_line: 1\nsource_mode: outline\n",
        f"{SNIPPET}start_line: 1\nsource_mode: full\nsource_omitted: true\nsource_truncated: true\n",
        "source_mode: omitted\ntruncated: true\n",
    ],
)
def test_the_graph_strategy_joins_the_parts_of_a_snippet(tmp_path, first):
    def part(arguments):
        if first and "source_mode" not in arguments:
            return first
        at = arguments.get("start_line", 1)
        more = f"source_truncated: true\nnext_start_line: {at + 2}\n" if at < 5 else ""
        return f"{SNIPPET}start_line: {at}\n{more}source_mode: full\nsource: |\n  line {at}\n  \ncallers: 0\n"

    assert from_graph(tmp_path, "source", part).startswith("a.py:1\n```\nline 1\n\nline 3\n\nline 5\n```")


def test_a_part_of_a_snippet_is_never_taken_for_the_whole(tmp_path):
    part = f"{SNIPPET}start_line: 1\nend_line: 500\nsource: x\nsource_clipped: true\n"
    assert "[CBM gives nothing past line 500.]" in from_graph(tmp_path, "source", lambda _: part)
    with pytest.raises(UnknownShape, match="from line 501"):
        from_graph(tmp_path, "source", lambda _: f"{part}next_start_line: 501\n")


def test_the_file_strategy_reads_functions_assigned_to_members_and_annotated_methods(tmp_path):
    code = "app.start = function (x) {\n  prepare(x);\n  return app.ready(x);\n};\n"
    java = "class A {\n  <T> @Nullable T fetch(T x) {\n    return prepare(x);\n  }\n}\n"
    files = {"app.js": code, "A.java": java}
    assert from_files(tmp_path, files, "source", "start").startswith(f"app.js:1\n```\n{code}```")
    assert from_files(tmp_path, files, "callers", "prepare") == block("A.java::A.fetch", "app.js::app.start")


def test_the_file_strategy_reads_a_rust_method_with_a_restricted_visibility(tmp_path):
    files = {
        "a.rs": "fn used() {}\n\nimpl Cart {\n    pub(crate) fn total(&self) {\n        used();\n    }\n}\n"
    }
    assert "a.rs::Cart.total" in from_files(tmp_path, files, "callers", "used")

"""CBM's real replies and logs in tests/samples, held to the source that it indexed."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import pytest

from pytest_cbm_savings.agents.probe.on_graph import GraphStrategy
from pytest_cbm_savings.agents.probe.strategy import answer
from pytest_cbm_savings.conditions.servers.cbm import payloads
from pytest_cbm_savings.conditions.servers.cbm.coverage import LeftOut, left_out
from pytest_cbm_savings.conditions.servers.cbm.diagnostics import Diagnostics
from pytest_cbm_savings.conditions.servers.cbm.executable import logged_sha256
from pytest_cbm_savings.conditions.servers.cbm.index_log import classify, logged_peak_bytes, retained_log
from pytest_cbm_savings.conditions.servers.cbm.logs import named, records_in
from pytest_cbm_savings.conditions.servers.cbm.preflight import CbmFindings, Preflight, Subject
from pytest_cbm_savings.conditions.servers.stand_in.server import Server
from pytest_cbm_savings.conditions.servers.stand_in.tools import Tools
from pytest_cbm_savings.errors import PreflightFailure
from pytest_cbm_savings.records import Symbol, ToolResult
from pytest_cbm_savings.source import Source

from support.project import ROOT
from support.repository import SHOP, commit

SAMPLES = ROOT / "tests" / "samples" / "cbm"
CALLS = json.loads((SAMPLES / "calls.json").read_text())
FILES = SHOP | {
    "shop/deploy/push.py": "def push(): ...\n",
    "shop/store.py": "def reserve(item):\n    return None\n",
}
# As git and sha256sum gave them.
COMMIT = "0e3cb4be9a4c8b7f97a084e815db402355878791"
EXECUTABLE_SHA256 = "080713584f76a48f51f2b91a2a3810df86c784cd167e88cb072a1e3febe0c732"
SYMBOLS = [Symbol("add_tax", "shop/prices.py"), Symbol("Cart", None)]
BOTH_FORMATS = pytest.mark.parametrize("form", [{}, {"format": "json"}], ids=["text", "json"])
PROBED = [
    ({"kind": "definition", "symbol": "reserve"}, ["shop/stock.py:1", "shop/store.py:1"]),
    (
        {"kind": "callers", "symbol": "add_tax"},
        ["answer\nshop/cart.py::Cart.total\nshop/prices.py::quote\n`"],
    ),
    ({"kind": "callers", "symbol": "checkout"}, ["answer\nnone\n`"]),
    ({"kind": "source", "symbol": "Cart.total"}, ["shop/cart.py:8", "return add_tax(sum(self.items))"]),
    ({"kind": "source", "symbol": "reserve"}, ["return item", "return None"]),
    ({"kind": "functions", "file": "shop/cart.py"}, ["answer\nshop/cart.py::checkout\n`"]),
    ({"kind": "classes", "directory": "shop"}, ["answer\nshop/cart.py::Cart\n`"]),
]


def sample(name):
    return (SAMPLES / name).read_text()


def recorded(tool, arguments):
    for call in CALLS:
        if (call["tool"], call["arguments"]) == (tool, arguments):
            return ToolResult(call["text"], call["is_error"])
    pytest.fail(f"calls.json has no reply to {tool} with {arguments}")


def reply(tool, **arguments):
    return recorded(tool, {"project": "shop", **arguments}).text


class RecordedConnection:
    async def call(self, tool, arguments, timeout):
        return recorded(tool, arguments)


def subject(files=FILES):
    source = Source(files, lambda path: dedent(files[path]).encode())
    return Subject(Path("/repo"), COMMIT, "shop", "full", 60, source)


def preflight(of, cache):
    found = Preflight(of, cache)
    asyncio.run(found.run(RecordedConnection(), SYMBOLS, candidates=False))
    return found


def probed(target, root, call):
    steps, results = answer(GraphStrategy("shop", root), "Leave out tests.", target), None
    while True:
        try:
            calls = steps.send(results)
        except StopIteration as end:
            return end.value
        results = [call(tool, arguments) for tool, arguments in calls]


class TestReplies:
    def test_the_preflight_finds_the_definitions_where_the_source_has_them(self, tmp_path):
        found = preflight(subject(), tmp_path)
        assert (found.project, found.confirmed) == ("shop", SYMBOLS)
        places = [(row["file"], row["lines"]) for row in found.rows]
        assert places == [("shop/prices.py", "4-6"), ("shop/cart.py", "4-9")]

    def test_the_preflight_refuses_the_graph_of_another_commit_or_source(self, tmp_path):
        with pytest.raises(PreflightFailure, match="head_sha"):
            preflight(replace(subject(), sha="0" * 40), tmp_path)
        edited = FILES | {"shop/prices.py": FILES["shop/prices.py"].replace("RATE, 2", "RATE, 3")}
        with pytest.raises(PreflightFailure, match="source of add_tax differs"):
            preflight(subject(edited), tmp_path)

    def test_the_directory_that_cbm_skips_is_left_out(self):
        found = asyncio.run(left_out(RecordedConnection(), subject(), "shop", stand_in=False))
        assert found == LeftOut(1, ("shop/deploy/push.py",))

    @pytest.mark.parametrize(("target", "phrases"), PROBED)
    def test_the_probe_answers_as_the_source_says(self, target, phrases):
        text = probed(target, Path("/repo"), recorded)
        assert [phrase for phrase in phrases if phrase not in text] == []

    @BOTH_FORMATS
    def test_a_trace(self, form):
        text = reply("trace_path", function_name="add_tax", direction="inbound", depth=1, **form)
        callers = [row["qn"] for row in payloads.table(text, "callers")]
        assert callers == ["shop.shop.cart.Cart.total", "shop.shop.prices.quote"]

    @BOTH_FORMATS
    def test_a_ranked_search(self, form):
        rows = payloads.table(reply("search_graph", query="quote", **form), "results")
        (row,) = payloads.definitions(rows, "quote")
        assert (row["file"], row["lines"]) == ("shop/prices.py", "9-14")

    @BOTH_FORMATS
    def test_every_page_is_read(self, form):
        arguments = {"project": "shop", "label": "Function", "file_pattern": "*prices.py", "limit": 1, **form}
        rows = asyncio.run(CbmFindings().all_rows(RecordedConnection(), "search_graph", arguments, "results"))
        assert [row["name"] for row in rows] == ["add_tax", "quote"]

    def test_every_reply_is_known_and_only_those_without_results_are_empty(self):
        replies = [call for call in CALLS if not call["is_error"]]
        assert all(payloads.is_reply(call["text"]) for call in replies)
        for call in replies:
            # Nothing is named `absent`, nothing calls `checkout`, and no file failed to parse.
            asks_for_nothing = any(
                word in str(call["arguments"]) for word in ("absent", "checkout", "missed")
            )
            assert payloads.is_empty(call["text"]) == asks_for_nothing, call["arguments"]


class TestLogs:
    @pytest.mark.parametrize(
        ("case", "kind", "why"),
        [
            ("first", "full-source", "no earlier graph"),
            ("unchanged", "incremental", "nothing had changed"),
            ("edited", "incremental", "changed files"),
            ("new-commit", "full-source", "gave up its incremental route"),
            ("artifact", "artifact-assisted", "was imported"),
        ],
    )
    def test_the_class_of_an_index_run(self, case, kind, why):
        route = classify(sample(f"index-{case}.txt"), artifact_present=case == "artifact")
        assert route.kind == kind
        assert why in route.why

    def test_the_peak_of_memory(self):
        assert logged_peak_bytes(sample("index-edited.txt")) == 24 * 2**20

    def test_the_hash_of_the_executable(self):
        assert logged_sha256(sample("config-list.txt")) == EXECUTABLE_SHA256

    def test_the_daemon_logs_its_start_and_every_call(self):
        news = list(records_in(sample("daemon.txt")))
        timed = [record for record in named("mcp.request", news) if "tool" in record]
        assert len(named("daemon.start", news)) == 1
        assert [record["tool"] for record in timed] == [call["tool"] for call in CALLS]
        assert all(record["duration_ms"].isdecimal() for record in timed)

    def test_the_daemons_log_leads_to_the_index_log(self, tmp_path):
        (tmp_path / "logs").mkdir()
        (tmp_path / "logs/.worker-log-n5fUEi").write_text(sample("index-first.txt"))
        news = list(records_in(sample("daemon.txt").replace("/cbm/.cache", str(tmp_path))))
        assert retained_log(news) == sample("index-first.txt")

    def test_the_daemons_log_leads_to_counters_of_every_call(self, tmp_path):
        (tmp_path / "snapshot.json").write_text(sample("snapshot.json"))
        log = sample("daemon.txt").replace("/cbm/.tmp/cbm-diagnostics-32494-uWiONz", str(tmp_path))
        diagnostics = Diagnostics()
        diagnostics.note(list(records_in(log)))
        counters = asyncio.run(diagnostics.flushed(len(CALLS)))
        errors = sum(call["is_error"] for call in CALLS)
        assert (counters["query_count"], counters["query_errors"]) == (len(CALLS), errors)


class TestStandIn:
    def test_its_arguments_are_among_cbms(self, tmp_path):
        theirs = {tool["name"]: tool for tool in json.loads(sample("tools.json"))}
        tools = Server(Tools(tmp_path)).reply({"id": 1, "method": "tools/list"})["result"]["tools"]
        assert tools
        for tool in tools:
            ours, cbms = tool["inputSchema"], theirs[tool["name"]]
            assert sorted(ours["required"]) == sorted(cbms["required"])
            assert {name: each["type"] for name, each in ours["properties"].items()}.items() <= cbms[
                "types"
            ].items()

    def test_it_gives_the_probe_the_answers_that_cbm_gave(self, tmp_path):
        root, server = tmp_path / "shop", Server(Tools(tmp_path / "cache"))

        def call(tool, arguments):
            request = {"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
            result = server.reply(request)["result"]
            return ToolResult(result["content"][0]["text"], result["isError"])

        commit(root, FILES)
        call("index_repository", {"repo_path": str(root), "name": "shop"})
        for target, _ in PROBED:
            assert probed(target, root, call) == probed(target, Path("/repo"), recorded)

"""`cbm-savings latency`, and the same within a pytest run. Rules 16 to 18 of docs/method.md."""

import csv
import json
import random
import shutil
from pathlib import Path

import numpy
import pytest

from pytest_cbm_savings.analysis.latency import percentile
from pytest_cbm_savings.records import GRAPH_TOOLS

from support.daemon import DAEMON
from support.model_server import competent
from support.project import processes_under
from support.repository import fingerprint, git


@pytest.fixture
def latency(project, command):
    def run(*options):
        shutil.rmtree(project.outside / "out", ignore_errors=True)
        return command(
            "latency", "--out=../out", "--format=json", *(o.replace("--cbm-", "--") for o in options)
        )

    return run


def result(done):
    return done.json["performance"]["latency"]


def csv_rows(path="../out/latency.csv"):
    with open(path, newline="") as file:
        return list(csv.reader(file))


def workload(project, *queries):
    project.write({"w.jsonl": "".join(json.dumps({"tool": t, "arguments": a}) + "\n" for t, a in queries)})
    return "--workload=w.jsonl"


def test_the_default_workload_runs_in_one_order_and_every_call_is_kept(project, latency, command):
    before = fingerprint(project.path)
    done = latency("--rounds=2")
    found = result(done)
    assert (done.status, done.json["performance"]["setup"]["rounds"]) == (
        0,
        ["cold", "warm-up", "warm", "warm"],
    )
    assert {tool: (t["count"], t["errors"]) for tool, t in found["warm"].items()} == dict.fromkeys(
        GRAPH_TOOLS, (6, 0)
    )
    assert ({t["count"] for t in found["cold"].values()}, found["warm_up_calls"]) == ({3}, 18)
    header, *rows = csv_rows()
    assert header == ["timestamp", "tool", "duration_ms", "exit_code"]
    queries = [row for row in rows if row[1] != "index_repository"]
    assert ([row[1] for row in queries], len(rows)) == ([*GRAPH_TOOLS] * 12, 72 + 5)
    assert found["warm"]["trace_path"]["max_ms"] == max(
        float(row[2]) for row in queries[36:] if row[1] == "trace_path"
    )
    assert [(run["step"], run["route"]["kind"]) for run in found["indexes"][:2]] == [
        ("cold", "unknown"),
        ("repeat", "unknown"),
    ]
    assert all(run["peak_rss_bytes"] > 10**6 and run["database_bytes"] for run in found["indexes"])
    assert (found["counters"], found["warm"]["trace_path"]["cbm_p50_ms"]) == (None, None)
    assert fingerprint(project.path) == before
    assert command("report", "../out", "--format=json").output == Path("../out/summary.json").read_text()
    assert "STAND-IN" in command("report", "../out").text
    assert command("report", "../out", "--gate=max-p95-ms=0").status == 1


def test_a_slow_first_round_is_cold_and_errors_and_empty_results_are_counted(project, latency):
    cbm = project.faulty_cbm("""
        calls = 0
        def get_architecture(self, *arguments):
            self.calls += 1
            time.sleep({1: 0.6, 2: 0.9}.get(self.calls, 0.02))
            return super().get_architecture(*arguments)
        """)
    queries = [
        ("get_architecture", {}),
        ("search_code", {"pattern": "nowhere"}),
        ("trace_path", {"function_name": "no"}),
    ]
    done = latency(cbm, workload(project, *queries), "--gate=max-error-rate=33")
    cold, warm = result(done)["cold"], result(done)["warm"]
    assert cold["get_architecture"]["max_ms"] > 600 > warm["get_architecture"]["max_ms"] > 20
    assert [(t["errors"], t["zero_results"]) for t in warm.values()] == [(0, 0), (0, 5), (5, 0)]
    assert (warm["trace_path"]["p50_ms"], done.status, done.json["gates"][0]["value"]) == (None, 1, 100 / 3)
    assert "function not found" in result(done)["first_errors"]["trace_path"]


@pytest.mark.parametrize("extra", [0, 1])
def test_cbms_log_and_flushed_counters_are_read_and_kept(project, latency, extra):
    found = result(latency(project.faulty_cbm(DAEMON + f"\n    EXTRA = {extra}"), "--rounds=1"))
    assert [run["route"]["kind"] for run in found["indexes"]] == ["full-source"] + ["incremental"] * 4
    assert "path=full" in Path("../out", found["indexes"][0]["log"]).read_text()
    assert {timings["cbm_p95_ms"] for timings in found["warm"].values()} == {7}
    assert (found["counters"]["queries"], found["counters"]["attributed"]) == (54 * (1 + extra), not extra)
    assert json.loads(Path("../out/latency/snapshot.json").read_text())["query_count"] == 54 * (1 + extra)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("time.sleep(60)", "no reply in 1 s"),
        ("os._exit(1)", "CBM failed during get_architecture"),
        ("print('%%%', flush=True); time.sleep(60)", "output that is not MCP"),
        ("return '%%%'", "with nonsense: '%%%'"),
    ],
)
def test_a_cbm_that_breaks_leaves_a_failed_call_and_all_before_it(
    project, latency, scratch_parent, fault, message
):
    project.configure("query-timeout = 1")
    done = latency(
        project.faulty_cbm(f"def get_architecture(self, *_):\n    {fault}"), "--gate=max-p95-ms=9999"
    )
    assert (done.status, done.json["gates"][0]["passed"]) == (1, False)
    assert "query 5 of round 1 was lost" in done.json["performance"]["failure"]
    assert message in done.json["performance"]["failure"]
    assert [row[3] for row in csv_rows()[1:]] == ["0"] * 8 + ["1"]
    assert not processes_under(scratch_parent)


def test_an_index_that_fails_is_on_record(project, latency):
    done = latency(project.faulty_cbm("def index_repository(self, _):\n    return {'status': 'degraded'}"))
    assert (done.status, [row[1::2] for row in csv_rows()[1:]]) == (1, [["index_repository", "1"]])
    assert "degraded" in result(done)["indexes"][0]["error"]


def test_the_logs_of_a_failed_index_are_kept(project, latency):
    fails = """
    def index_repository(self, _):
        (self.logs / "failed").write_text("last words")
        self.log(f"level=warn msg=index.supervisor.worker_failed log={self.logs / 'failed'}")
        raise ToolError(f"killed; inspect log: {self.logs / 'failed'}")
    """
    cbm = project.faulty_cbm(DAEMON.replace('"CBM_PROFILE"', '"UNSET"') + fails)
    done = latency(cbm, "--gate=max-index-seconds=99")
    assert Path("../out", result(done)["failure"].partition("; see ")[2]).read_text() == "last words"
    assert "worker_failed" in Path("../out/latency/cbm-daemon.log").read_text()
    assert done.json["gates"][0]["value"] is None


def test_an_earlier_latency_runs_workload_follows_the_clones_name(project, latency):
    latency("--rounds=1")
    shutil.move("../out", "../earlier")
    git(project.outside, "clone", "--quiet", "shop", "renamed")
    latency("--workload=../earlier", "--repo=../renamed", "--rounds=1")
    before, after = (Path("..", name, "workload.jsonl").read_text() for name in ("earlier", "out"))
    assert after == before.replace('"shop.', '"renamed.') != before


def test_a_misspelt_argument_gets_a_warning(project, latency):
    done = latency(workload(project, ("search_graph", {"name_patern": "a", "limit": 1})), "--rounds=1")
    assert "may ignore them: search_graph.name_patern\n" in done.error


def test_bad_input_is_refused_before_anything_runs(project, latency):
    project.write({"nan.jsonl": '{"tool": "search_graph", "arguments": {"limit": NaN}}'})
    for options, error in [
        (["--workload=nan.jsonl"], "nan.jsonl:1: JSON cannot carry NaN"),
        ([workload(project, ("search_code", {}), ("delete_project", {}))], "w.jsonl:2: tool: must be one of"),
        (["--workload=none.jsonl"], "none.jsonl cannot be read"),
        (["--gate=max-memory-growth=1"], "max-memory-growth needs `soak`"),
        (["--rounds=0"], "--rounds: "),
    ]:
        assert error in latency(*options).error
        assert not Path("../out").exists()


def test_an_earlier_runs_graph_calls_can_be_the_workload(project, model, latency):
    run = project.run("--cbm-agent=openai:scripted")
    git(project.outside, "clone", "--quiet", "shop", "renamed")
    found = result(latency(f"--workload={run.directory}", "--repo=../renamed"))
    assert {tool: (t["count"], t["errors"]) for tool, t in found["cold"].items()} == {"trace_path": (2, 0)}


@pytest.mark.slow
def test_in_pytest_it_runs_before_any_session_and_has_its_own_section(project, model):
    project.configure("gates = { max-p95-ms = 0, max-index-seconds = 99 }")
    project.run("--cbm-agent=openai:scripted").assert_refused(
        "max-p95-ms could never pass: it needs `latency`"
    )
    plain = project.run("--cbm-agent=openai:scripted", "--cbm-latency")
    finished = []

    def watching(request):
        finished.append(len(list(project.outside.glob("run3/*/finish.json"))))
        return competent(request)

    model.script = watching
    cbm = project.faulty_cbm(DAEMON)
    run = project.run_in_subprocess(
        "--cbm-agent=openai:scripted", cbm, "--cbm-latency", "--cbm-soak=0.005", "-n2", "-v"
    )
    run.counts(passed=3, failed=1)
    assert (set(finished), run.gates) == ({3}, {"max-index-seconds": True, "max-p95-ms": False})
    assert (
        run.summary["windows"]["full_session"]["tool_calls"]
        == plain.summary["windows"]["full_session"]["tool_calls"]
    )
    for text in (run.text, (run.directory / "report.md").read_text()):
        assert "Latency: queries" in text
        assert "Soak: the plugin's own" in text
    assert run.summary["index"]["cold_classes"] == ["full-source"]
    assert set(run.summary["index"]["refresh_classes"]) == {"incremental"}


def test_in_pytest_a_failed_measurement_fails_the_run_but_not_the_pairs(project, command):
    project.client()
    run = project.run(project.faulty_cbm("def search_code(self, *_):\n    os._exit(1)"), "--cbm-latency")
    run.counts(passed=2, failed=1)
    assert (run.tokens["pairs"], command("report", run.directory).status) == (2, 1)


def test_the_index_gate_takes_the_preflights_time_without_a_latency_run(project):
    project.client()
    run = project.run("--cbm-gate=max-index-seconds=0")
    assert (run.gates, run.summary["gates"][0]["value"]) == (
        {"max-index-seconds": False},
        *run.summary["index"]["cold_seconds"],
    )


def test_percentiles_are_by_nearest_rank():
    chance = random.Random(3)
    for size in range(1, 130):
        values = sorted(chance.random() for _ in range(size))
        for percent in (50, 95, 100):
            assert percentile(values, percent) == numpy.percentile(values, percent, method="inverted_cdf")


def test_a_real_cbm_and_a_committed_artifact(real_cbm, project, latency):
    binary = real_cbm.partition("=")[2]
    exporting = project.outside / "exporting"
    # The exported artifact is taken from its throwaway worktree as the last index starts.
    copy = f'cp -r ../shop/.codebase-memory "{project.path}" 2>/dev/null'
    exporting.write_text(f'#!/bin/sh\n{copy}\nexec "{binary}" "$@"\n')
    exporting.chmod(0o755)
    assert latency(f"--binary={exporting}", "--rounds=1").status == 0
    git(project.path, "add", "--force", ".codebase-memory")
    git(project.path, "commit", "--quiet", "--message=artifact")
    before = fingerprint(project.path)
    found = result(latency(real_cbm, "--rounds=1"))
    routes = {run["step"]: run["route"]["kind"] for run in found["indexes"]}
    assert [routes[step] for step in ("cold", "repeat", "exported artifact", "committed artifact")] == [
        *("full-source", "incremental", "artifact-assisted", "full-source")
    ]
    assert "rebuilt from source" in found["indexes"][-1]["route"]["why"]
    assert found["counters"]["attributed"]
    assert all(t["cbm_p50_ms"] <= t["p50_ms"] and not t["errors"] for t in found["warm"].values())
    assert fingerprint(project.path) == before

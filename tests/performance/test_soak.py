"""`cbm-savings soak`. Rule 19 of docs/method.md."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_cbm_savings.analysis.soak import leg_of
from pytest_cbm_savings.records import LEGS, Finish, Leg, Sample, TimedCall

from support.daemon import DAEMON
from support.project import processes_under, shared, wait_until
from support.repository import fingerprint, write

GROWTH = "--gate=max-memory-growth=8"
METRICS = "timestamp,uptime_s,rss_bytes,heap_committed,fd_count,query_count,query_max_us"
PASSED = "=== soak-test: PASSED ==="


@pytest.fixture
def soak(project, command):
    return lambda *options: command(
        "soak",
        "--out=../out",
        "--format=json",
        "--minutes=0.03",
        *(o.replace("--cbm-", "--") for o in options),
    )


def legs(done):
    return done.json["performance"]["soak"]


def test_a_steady_server_passes_and_each_leg_writes_the_methods_files(project, soak, command):
    cbm = project.faulty_cbm("""
        def index_repository(self, arguments):
            with (OUTSIDE / "sizes").open("a") as file:
                paths = Path(arguments["repo_path"]).rglob("*.py")
                print(sum(path.stat().st_size for path in paths), file=file)
            return super().index_repository(arguments)
        """)
    before = fingerprint(project.path)
    done = soak(cbm, GROWTH, "--gate=max-error-rate=0")
    assert (done.status, done.json["performance"]["setup"]["soak"]) == (0, "plugin")
    assert "Soak, mixed leg: " in done.error
    for name, folder in LEGS.items():
        calls, metrics, summary = (
            Path("../out", folder, f).read_text().split("\n")
            for f in ("latency.csv", "metrics.csv", "summary.txt")
        )
        assert calls[0] == "timestamp,tool,duration_ms,exit_code"
        assert metrics[0] == METRICS
        assert (summary[-2], legs(done)[name]["calls"]) == (PASSED, len(calls) - 2)
        assert any("index_repository" in line for line in calls[2:]) == (name == "mixed")
    assert "is a run of this plugin" in command("soak", "--results=../out").error
    sizes = list(map(int, (project.outside / "sizes").read_text().split()))
    assert len(sizes) > 2
    assert sizes[1:] == list(range(sizes[0], sizes[0] + len(sizes) - 1))
    assert fingerprint(project.path) == before


def test_a_server_that_leaks_fails_the_growth_gate(project, soak):
    cbm = project.faulty_cbm("""
        kept = []
        def get_architecture(self, *arguments):
            time.sleep(0.03)
            self.kept += [b"x" * 2**21, open(os.devnull)]
            return super().get_architecture(*arguments)
        """)
    done = soak(cbm, GROWTH)
    assert (done.status, done.json["gates"][0]["passed"], done.json["performance"]["failure"]) == (
        1,
        False,
        None,
    )
    leg = legs(done)["query-leak"]
    assert leg["memory_mib"]["growth"] == pytest.approx(2 * leg["descriptors"]["growth"], rel=0.2)
    assert PASSED not in Path("../out/soak-results-query-leak/summary.txt").read_text()


def test_a_death_is_a_failed_call_and_a_restart_and_the_leg_goes_on(project, soak):
    once = """
    def search_code(self, *arguments):
        if not (OUTSIDE / "died").exists():
            (OUTSIDE / "died").touch()
            os._exit(1)
        return super().search_code(*arguments)
    """
    done = soak(project.faulty_cbm(DAEMON + once))
    first, second = legs(done)["query-leak"], legs(done)["mixed"]
    assert (done.status, first["errors"], first["restarts"], second["failure"], second["restarts"]) == (
        1,
        1,
        1,
        None,
        0,
    )
    assert "lost at query 6" in first["failure"]
    assert first["calls"] > 8
    assert Path("../out/soak-results-query-leak/before-restart-1-snapshot.json").exists()


def test_a_death_after_the_last_call_fails_the_leg(project, soak):
    dies_when_idle = """
    def flush(self, count, write=flush):
        if count:
            os._exit(1)
        write(self, count)
    """
    cbm = DAEMON.replace("0.3, self.flush", "1.5 if tool == 'search_code' else 99, self.flush")
    project.write({"w.jsonl": '{"tool": "search_code", "arguments": {"pattern": "def"}}'})
    done = soak(project.faulty_cbm(cbm + dies_when_idle), "--minutes=0.005", "--workload=w.jsonl")
    assert done.status == 1
    assert "stopped answering while idle" in legs(done)["query-leak"]["failure"]


def test_a_restart_leaves_growth_and_drift_unknown(project, soak):
    cbm = project.faulty_cbm("""
        calls = 0
        def search_code(self, *arguments):
            self.calls += 1
            if self.calls == 2:
                time.sleep(0.5)
                os._exit(1)
            return super().search_code(*arguments)
        """)
    leg = legs(soak(cbm))["query-leak"]
    assert (leg["memory_mib"]["growth"], leg["descriptors"]["growth"], leg["drift_pct"]) == (None,) * 3


def test_errors_are_in_the_headline_and_the_first_is_kept(project, soak, command):
    project.write({"w.jsonl": '{"tool": "trace_path", "arguments": {"function_name": "no"}}'})
    errors = sum(leg["errors"] for leg in legs(soak("--workload=w.jsonl", "--minutes=0.005")).values())
    assert f"ERRORS: {errors:,} of " in command("report", "../out").text
    assert (
        "not found"
        in json.loads(Path("../out/soak-results-query-leak/first-errors.jsonl").read_text())["error"]
    )


def test_ctrl_c_keeps_the_calls_and_fails_both_legs(project, scratch_parent):
    program = Path(sys.executable).with_name("cbm-savings")
    process = subprocess.Popen(
        [program, "soak", "--out=../out"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    wait_until(Path("../out/soak-results-query-leak/metrics.csv").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    found = json.loads(Path("../out/summary.json").read_text())["performance"]["soak"]
    assert {leg["failure"] for leg in found.values()} == {"it was interrupted"}
    assert found["query-leak"]["calls"]
    assert not list(scratch_parent.iterdir()) + processes_under(scratch_parent)


def test_growth_leaves_out_the_warm_up_and_spikes_and_drift_is_by_tool():
    def leg(memory, duration=lambda second: 10):
        samples = tuple(Sample(s, s, memory(s) * 2**20, None, 9, None, None) for s in range(101))
        calls = tuple(
            TimedCall(s, tool, duration(s) * slow) for s in range(100) for tool, slow in (("a", 1), ("b", 9))
        )
        return leg_of(Leg(calls, samples, Finish()))

    assert leg(lambda second: min(second, 19) + 500 * (second == 100)).memory_mib.growth == 0
    # The medians are of seconds 20 to 27 and 93 to 100.
    assert leg(lambda second: second).memory_mib.growth == 96.5 - 23.5
    assert leg(int, lambda second: 999 if second < 19 else 10 if second < 60 else 15).drift_pct == 50


def test_the_recorded_results_of_cbms_script(command, tmp_path):
    results = shutil.copytree(shared("cbm-recordings/0.10.8/soak"), tmp_path / "soak")
    done = command("soak", "--results", results, "--format=json", GROWTH)
    assert (done.status, [leg["calls"] for leg in legs(done).values()]) == (0, [37, 71])
    assert "soak-legs.sh, on its own project" in command("soak", "--results", results).text
    assert (
        "needs `latency` or the plugin's own"
        in command("soak", "--results", results, "--gate=max-p95-ms=9").error
    )
    summary = results / "soak-results-query-leak/summary.txt"
    summary.write_text(summary.read_text().replace(PASSED, ""))
    done = command("soak", "--results", results)
    assert (done.status, "query-leak leg failed: it has no completion summary" in done.text) == (1, True)


def test_the_scripts_files_lose_no_row_when_saved_again(command, tmp_path):
    def read(change):
        for name, text in texts.items():
            (tmp_path / "soak-results" / name).write_text(change(text))
        return command("soak", "--results", tmp_path, "--format=json")

    (tmp_path / "soak-results").mkdir()
    texts = {
        "latency.csv": "timestamp,tool,duration_ms,exit_code\n1,a,5,0\n11,a,0,0\n70,index_repository,5,0\n",
        "metrics.csv": METRICS + "".join(f"\n{s},{s},{s * 2**20},1,1,1,1" for s in (1, 4, 8, 40)) + "\n",
        "summary.txt": PASSED + "\n",
    }
    leg = legs(read(str))["mixed"]
    assert (leg["failure"], leg["calls"], leg["seconds"], leg["memory_mib"]["growth"]) == (None, 3, 10, 36)
    for change in (str.rstrip, lambda text: text.replace(",", ";").replace("timestamp", '"Timestamp"')):
        assert legs(read(change))["mixed"] == leg
    assert legs(read(lambda text: text.replace(PASSED, "").rstrip()))["mixed"]["calls"] == 2
    in_ms = read(lambda text: text.replace("\n11,", "\n1798901886000,"))
    assert "latency.csv:3: timestamp must be seconds" in in_ms.error
    assert "whole numbers, not 2.527" in read(lambda text: text.replace(",a,5,", ",a,2.527,")).error


@pytest.mark.parametrize(
    ("summaries", "status", "failure"), [(2, 0, None), (1, 0, "no completion"), (2, 3, "status 3")]
)
def test_a_checkouts_script_runs_in_isolation_and_needs_both_summaries(
    project, soak, monkeypatch, summaries, status, failure
):
    monkeypatch.setenv("CBM_RUNTIME_DIR", "/users-own")
    script = f"""\
        export CBM_CACHE_DIR=$(mktemp -d); "$1" > ../seen; cp ../seen {project.outside}
        for leg in {" ".join(LEGS.values())}; do
            printf 'timestamp,tool,duration_ms,exit_code\\n1,a,5,0\\n' > $leg/latency.csv
            echo {METRICS} > $leg/metrics.csv
            echo 1,1,1,1,1,1,1 >> $leg/metrics.csv
        done
        for leg in {" ".join([*LEGS.values()][:summaries])}; do echo '{PASSED}' > $leg/summary.txt; done
        exit {status}
        """
    binary = """\
        #!/bin/sh
        case "$1" in
            --version) echo codebase-memory-mcp 0.10.8 ;;
            config) mkdir -p "$CBM_CACHE_DIR"; echo "$3=$4" >> "$CBM_CACHE_DIR/config.json" ;;
            *) echo "$CBM_RUNTIME_DIR"; cat "$CBM_CACHE_DIR/config.json" ;;
        esac
        """
    write(project.outside, {"source/scripts/soak-legs.sh": script, "cbm": binary})
    (project.outside / "cbm").chmod(0o755)
    assert "takes whole minutes" in soak("--checkout=../source", "--binary=../cbm").error
    done = soak("--checkout=../source", "--binary=../cbm", "--minutes=1")
    assert done.status == bool(failure)
    assert (failure or "None") in str(done.json["performance"]["failure"])
    runtime, *config = (project.outside / "seen").read_text().split()
    assert ("/cbm-" in runtime, config) == (True, ["ui_enabled=false", "auto_watch=false"])


def test_a_real_cbm(real_cbm, soak):
    done = soak(real_cbm, "--minutes=0.1", "--gate=max-memory-growth=50", "--gate=max-error-rate=0")
    assert (done.status, [leg["restarts"] for leg in legs(done).values()]) == (0, [0, 0])
    last = Path("../out/soak-results/metrics.csv").read_text().split()[-1].split(",")
    assert int(last[5]) == legs(done)["mixed"]["calls"]

import json

import pytest

from pytest_cbm_savings.conditions.servers.cbm import payloads
from pytest_cbm_savings.conditions.servers.cbm.index_log import classify, logged_peak_bytes, retained_log
from pytest_cbm_savings.conditions.servers.cbm.logs import DaemonLog

from support.project import shared

IMPORTED = "level=info msg=artifact.import db=/a b/c.db size_mb=3\n"
NOOP, FULL = "level=info msg=incremental.noop\n", "level=info msg=pipeline.route path=full\n"


@pytest.mark.parametrize(
    ("case", "kind", "why"),
    [
        ("full-source", "full-source", "no earlier graph"),
        ("full-source-json-log", "full-source", "no earlier graph"),
        ("incremental-noop", "incremental", "nothing had changed"),
        ("incremental-repair", "incremental", "changed files"),
        (
            "incremental-forced-full",
            "full-source",
            "gave up its incremental route (semantic_manifest_changed)",
        ),
        ("artifact-assisted", "artifact-assisted", "was imported"),
        ("artifact-committed", "full-source", "imported, but everything was then rebuilt from source"),
        ("artifact-import-err", "full-source", "not imported (bad_decompressed_size)"),
        ("artifact-newer-schema", "full-source", "did not try the artifact"),
    ],
)
def test_every_recorded_index_run(case, kind, why):
    log = shared(f"cbm-recordings/0.10.8/index/{case}.worker.log").read_text()
    route = classify(log, artifact_present=case.startswith("artifact"))
    assert route.kind == kind
    assert why in route.why


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        (None, "unknown"),
        ("", "unknown"),
        (IMPORTED + "level=info msg=pipeline.route path=incremental_manifest\n", "unknown"),
        (IMPORTED + NOOP, "artifact-assisted"),
        (IMPORTED + NOOP + FULL, "full-source"),
        (IMPORTED.replace(" size_mb=3", "") + NOOP, "incremental"),
        (IMPORTED.replace("size_mb", "skip=old size_mb") + NOOP, "incremental"),
        ('{"level": broken\n{"note": "level=info msg=pipeline.route path=full"}\n' + NOOP, "incremental"),
    ],
)
def test_only_proof_gives_a_class(log, kind):
    assert classify(log).kind == kind


def test_the_logged_peak():
    assert (
        logged_peak_bytes("level=info msg=a peak_mb=97\nlevel=info msg=b peak_mb=100 rss_mb=400\n")
        == 100 * 2**20
    )


def test_logs_of_overlapping_runs_give_a_class_only_if_they_agree(tmp_path):
    (tmp_path / "logs").mkdir()
    daemon = DaemonLog(tmp_path)

    def indexed(*logs):
        with daemon.path.open("a") as file:
            for number, log in enumerate(logs):
                (tmp_path / str(number)).write_text(log)
                print(f"level=info msg=index.supervisor.profile_log log={tmp_path / str(number)}", file=file)
        return retained_log(daemon.news())

    assert [indexed(FULL), indexed(), indexed(NOOP, NOOP), indexed(FULL, NOOP)] == [FULL, None, NOOP, None]


@pytest.mark.parametrize("version", ["0.10.8", "lean-output-343555cc"])
def test_recorded_replies_are_known_and_only_the_empty_ones_are_empty(version):
    tools = ("search_", "trace_path", "query_graph", "get_")
    paths = (
        path for path in shared(f"cbm-recordings/{version}/cli").iterdir() if path.name.startswith(tools)
    )
    calls = {path.stem: json.loads(path.read_text()) for path in paths if "envelope" not in path.name}
    replies = {name: call["stdout"] for name, call in calls.items() if not call["exit_code"]}
    assert all(map(payloads.is_reply, replies.values()))
    empty = {name for name, text in replies.items() if payloads.is_empty(text)}
    assert empty == {name for name in replies if "zero" in name or "bad-regex" in name}

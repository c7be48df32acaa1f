import json

import pytest

from pytest_cbm_savings.records import UNFINISHED, Trial
from pytest_cbm_savings.store.recovery import recovered


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return None", "must return the answer's text, not NoneType"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("pytest.skip('no')", "Skipped: no"),
        ("raise TimeoutError('its own')", "TimeoutError: its own"),
        ("raise IsolationBreach('read the answers')", "breach of isolation: read the answers"),
        ("session.record_usage('warm_up')", "a window is full_session or answering"),
        ("session.record_usage(input_tokens=1.5)", "input_tokens must be a whole number"),
        ("session.record_usage(input_tokens=1, output_tokens=1, total_tokens=5)", "add up to 2"),
        ("session.record_usage(input_tokens=1, cache_read_tokens=9)", "must include cache reads"),
        ("session.record_usage('answering', total_tokens=999)", "answering has more total_tokens"),
        (
            "try: session.record_usage(tool_calls=-1)\nexcept Exception: pass",
            "tool_calls must be a whole number",
        ),
    ],
)
def test_a_faulty_client_excludes_its_pair(project, body, said):
    project.client(body)
    run = project.run("-k", "where")
    run.counts(errors=1, deselected=1)
    assert said in run.summary["excluded"][0]["reason"]


@pytest.mark.parametrize(
    ("setting", "ending", "outcome"),
    [
        ("", "raise BudgetSpent('out of turns')", "budget_spent"),
        ("max-tokens = 300", "return RIGHT", "budget_spent"),
        ("session-timeout = 1", "time.sleep(20)", "timed_out"),
    ],
)
def test_a_client_that_runs_out_scores_zero_and_its_tokens_count(project, setting, ending, outcome):
    project.configure(setting)
    project.client(f"if graph:\n    session.record_usage(total_tokens=400)\n    {ending}")
    run = project.run("-k", "where")
    assert run.summary["quality"]["graph"]["unanswered"] == {outcome: 1}
    assert run.tokens["reduction_pct"] == -100
    assert "100% more 0.50x" in run.text


def test_an_async_client_can_start_the_private_server_itself(project):
    conftest = """
        import os
        from mcp import ClientSession, StdioServerParameters, stdio_client

        async def pytest_cbm_run_session(session):
            assert not hasattr(session, "expect")
            if not (server := session.mcp_server):
                return (await session.call_tool("grep", {"pattern": "def add_tax"})).text
            start = StdioServerParameters(command=server.command, args=list(server.args), env=server.env)
            with open(os.devnull, "w") as log:
                async with stdio_client(start, log) as streams, ClientSession(*streams) as client:
                    await client.initialize()
                    assert (await client.call_tool("index_repository", {"repo_path": "."})).is_error
                    query = {"project": session.project, "query": "add_tax"}
                    found = await client.call_tool("search_graph", query)
            return found.content[0].text
        """
    project.write({"conftest.py": conftest})
    run = project.run("-k", "where")
    assert [run.summary["quality"][side]["mean"] for side in ("graph", "baseline")] == [1, 1]
    assert run.rows() == []


def test_a_named_agent_wins_over_the_hook(project):
    project.client("raise AssertionError")
    project.run("--cbm-agent=probe").counts(passed=2)


def test_a_sync_client_gets_time_to_record_a_session_that_timed_out(project):
    project.configure("session-timeout = 1")
    project.client("""
        try:
            while graph:
                session.call_tool_sync("get_architecture", {"project": "shop"})
                time.sleep(0.1)
        finally:
            graph and session.record_usage(total_tokens=400)
        """)
    run = project.run("-k", "where")
    assert (run.summary["quality"]["graph"]["unanswered"], run.tokens["graph"]) == ({"timed_out": 1}, 400)


def test_any_secret_in_a_clients_error_is_redacted(project, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "correct-horse")
    project.client("raise OSError(os.environ['PGPASSWORD'])")
    run = project.run()
    assert "OSError: [redacted]" in run.text
    assert "correct-horse" not in run.text + (run.directory / "summary.json").read_text()


def test_a_clients_own_event_named_end_does_not_end_the_transcript(project):
    project.client("session.log('end', usage='mine')\nsession.log('later')")
    run = project.run("-k", "where")
    path = run.directory / "pairs/where-r1-standin/graph.transcript.jsonl"
    events = [json.loads(line) for line in path.read_text().splitlines()]
    assert [event["event"] for event in events[-3:]] == ["end", "later", "end"]

    killed = Trial("where-r1-standin", "where", 1, 1, ("graph", "baseline"), exclusions=(UNFINISHED,))
    session = recovered(killed, lambda _: path).sessions["graph"]
    assert (session.outcome, session.full_session.total_tokens) == ("answered", 60)

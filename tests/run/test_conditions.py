"""Several conditions against one baseline."""

import json
import re
from collections import Counter
from itertools import pairwise

import pytest

from pytest_cbm_savings.run.manifest import balanced_order

from support.conditions import TABLES, condition_of
from support.judge import JUDGE, judge_requests, with_judge
from support.model_server import Fail, competent
from support.project import BAR, ROOT

AGENT = "--cbm-agent=openai:gpt-4o"
NAMES = ["graph", "lean", "fast"]
THREE = "".join(TABLES[name] for name in NAMES)


def sessions(model, since=0):
    return Counter(condition_of(request) for request in model.requests[since:] if not request.step)


def failing(name, question="Question 1"):
    return lambda r: (
        Fail(400) if (condition_of(r), r.prompts[0], r.step) == (name, question, 1) else competent(r)
    )


def billed(model):
    return sum(sent + written for _, _, sent, written, _ in model.ledger)


def recorded(run):
    return sum(int(row["total_tokens"]) for row in run.rows() + run.rows("usage_excluded.csv"))


@pytest.fixture
def several(project):
    project.ask(5)
    project.configure(THREE)
    return project


def test_each_condition_is_measured_against_one_baseline(several, model, command):
    several.write(
        {
            "test_pairs.py": """
                import pytest

                @pytest.mark.cbm_question("Question 5", id="q5", expect={"mentions": ["quote"]})
                def test_pairs(cbm_pair, cbm_pairs):
                    assert list(cbm_pairs) == ["graph", "lean", "fast"]
                    assert cbm_pairs["graph"] is cbm_pair
                    assert cbm_pairs["lean"].baseline == cbm_pair.baseline
            """
        }
    )
    run = several.run(AGENT, BAR)
    run.counts(passed=7)
    assert sessions(model) == dict.fromkeys([*NAMES, "baseline"], 6)
    assert recorded(run) == billed(model)
    summary = run.summary
    assert list(summary["conditions"]) == NAMES
    assert summary["windows"] == summary["conditions"]["graph"]["windows"]
    for name, result in summary["conditions"].items():
        tokens = result["windows"]["full_session"]["tokens"]
        assert (tokens["graph"], tokens["baseline"]) == (
            sum(run.used(name)[:2]),
            sum(run.used("baseline")[:2]),
        )
        assert summary["ranking"]["standings"][name]["tokens"] == tokens["graph"]
    assert set(Counter(row["run_id"] for row in run.rows()).values()) == {4}
    lean = next(request for request in model.requests if condition_of(request) == "lean")
    assert lean.tools == ["search_graph", "trace_path", "index_status"]
    shared = [run.read(f"indexes/0{number}.json")["conditions"] for number in (1, 2)]
    assert (shared, len(list(run.directory.glob("indexes/*")))) == ([["graph", "lean"], ["fast"]], 2)
    assert run.text.index("condition tokens against baseline cost quality index time") < run.text.index(
        "Quality c"
    )
    imported = command("report", run.directory / "usage.csv", "--format=json").json["conditions"]
    assert [found["quality"]["graph"]["mean"] for found in imported.values()] == [1, 1, 1]
    assert imported["fast"]["windows"]["full_session"]["tokens"] == tokens


@pytest.mark.parametrize(("broken", "lost"), [("lean", ["lean"]), ("baseline", NAMES)])
def test_a_failed_session_costs_only_its_own_pairs_and_only_it_runs_again(several, model, broken, lost):
    model.script = with_judge(agent=failing(broken))
    run = several.run(AGENT, BAR, JUDGE)
    results = run.summary["conditions"]
    assert [name for name in NAMES if results[name]["unmeasured"]] == lost
    assert (run.status, run.gates["min-graph-quality"]) == (1, "graph" not in lost)
    model.script = with_judge()
    several.resume(run, AGENT, BAR, JUDGE).counts(passed=6)
    assert sessions(model) == dict.fromkeys([*NAMES, "baseline"], 5) | {broken: 6, "judge": 5 * 3 * 3}
    summary = run.summary
    assert [name for name in NAMES if summary["conditions"][name]["excluded"]] == lost
    assert [name for name in NAMES if summary["conditions"][name]["charged"]] == lost
    assert summary["judge"]["sessions"] == 45
    assert recorded(run) + summary["judge"]["usage"]["total_tokens"] == billed(model)


@pytest.mark.slow
def test_shards_workers_and_reused_baselines_give_the_results_of_one_run(several, model, command):
    def counts(summary):
        return {
            name: [p["graph"]["tool_calls"] for p in r["pairs"]] for name, r in summary["conditions"].items()
        }

    whole = several.run(AGENT)
    shards = [several.run(AGENT, f"--cbm-shard={number}/2") for number in (1, 2)]
    orders = sorted(trial["order"] for shard in shards for trial in shard.manifest["trials"])
    assert orders == sorted(trial["order"] for trial in whole.manifest["trials"])
    combined = command("report", *(shard.directory for shard in shards), "--format=json").json
    asked = len(model.requests)
    reused = several.run_in_subprocess(AGENT, "-n2", f"--cbm-reuse-baseline={whole.directory}")
    assert sessions(model, asked) == dict.fromkeys(NAMES, 5)
    assert counts(whole.summary) == counts(combined) == counts(reused.summary)
    assert combined["incomplete"] is None


def test_grading_again_covers_every_condition(several, model, command):
    model.script = with_judge()
    run = several.run(AGENT)
    regraded = command("grade", run.directory, JUDGE.replace("cbm-", ""), "--format=json").json
    assert len(judge_requests(model)) == regraded["judge"]["sessions"] == 45
    assert [found["quality"]["graph"]["graded"] for found in regraded["conditions"].values()] == [5, 5, 5]


def test_a_change_to_any_condition_keeps_a_run_from_being_resumed(several, model):
    run = several.run(AGENT, "--cbm-max-run-tokens=1")
    for old, new, named in (
        ('"fast"\n', '"moderate"\n', "fast's index mode: fast, and here moderate"),
        (', "index_status"', "", "lean's tools"),
        ("conditions.lean", "conditions.slim", "conditions: graph, lean, fast, and here graph, slim, fast"),
    ):
        several.configure(THREE.replace(old, new))
        assert named in several.resume(run, AGENT).text
    assert len(list(run.directory.glob("indexes/*"))) == 2


def test_a_custom_client_is_told_its_conditions_name_and_nothing_undocumented(several):
    several.client(
        """
        public = sorted(name for name in dir(session) if not name.startswith("_"))
        (OUTSIDE / f"seen-{session.condition}").write_text(json.dumps(public))
        """,
        more="import json",
    )
    several.run("-k", "q0").counts(passed=1, deselected=4)
    assert {path.name[5:] for path in several.outside.glob("seen-*")} == {*NAMES, "baseline"}
    documented = (ROOT / "docs/hooks.md").read_text()
    public = json.loads((several.outside / "seen-lean").read_text())
    assert [name for name in public if not re.search(rf"`(await |session\.)?{name}\b", documented)] == []


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ("conditions.baseline]", "other than baseline and judge"),
        ("conditions.a]\nreplicates = 2", "pyproject.toml:5: unknown key 'replicates'"),
        ("conditions.a]\nserver = 'b'", "pyproject.toml:5: there is no table servers.b"),
        ("conditions.a]\ngraph-tools = ['delete_project']", "has no read-only tool delete_project. It has: "),
    ],
)
def test_a_bad_table_is_refused_before_spending(project, model, table, problem):
    project.configure(f"[tool.cbm-savings.{table}")
    project.run(AGENT).assert_refused(problem)
    assert not model.requests


@pytest.mark.parametrize("count", range(2, 8))
def test_the_order_is_balanced(count):
    names = list("abcdefg"[:count])
    orders = [balanced_order(names, row) for row in range(2 * count)]
    assert all(sorted(order) == names for order in orders)
    assert all(sorted(place) == names for place in zip(*orders[:count], strict=True))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(neighbours), set(neighbours.values())) == (count * (count - 1), {2})

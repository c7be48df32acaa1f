"""Rules 1 to 10 of docs/method.md, broken on purpose."""

import json

import pytest

from support.model_server import Fail, Say, competent
from support.repository import RIGHT

OPENAI = "--cbm-agent=openai:scripted"
SAVING = "--cbm-gate=min-token-reduction=10"


def test_rule_1_cheap_wrong_answers_and_a_slow_index_move_only_their_own_results(project):
    project.client()
    good = project.run().summary
    project.client("RIGHT = 'No idea.'")
    slow = project.faulty_cbm("""
        def index_repository(self, arguments):
            time.sleep(0.3)
            return super().index_repository(arguments)
        """)
    bad = project.run(slow).summary
    for measure in ("tokens", "tool_calls"):
        assert bad["windows"]["full_session"][measure] == good["windows"]["full_session"][measure]
    assert (good["quality"]["graph"]["mean"], bad["quality"]["graph"]["mean"]) == (1, 0)
    assert bad["index"]["cold_seconds"][0] >= 0.3


def test_rule_2_the_manifest_is_whole_before_the_first_session_and_later_edits_change_nothing(project):
    project.configure("max-turns = 7\ncontext-limit = 9000\nagent = 'custom:my-model'")
    project.client("""
        if not (OUTSIDE / "seen.json").exists():
            (OUTSIDE / "seen.json").write_bytes((OUTSIDE / "run1/manifest.json").read_bytes())
            Path("pyproject.toml").write_text("[tool.cbm-savings]\\nmax-turns = 1")
            Path("questions.cbm.yaml").write_text("- question: Another?")
        assert session.budget.max_turns == 7
        """)
    run = project.run("--cbm-jobs=1", "--cbm-replicates=2", "--cbm-mode=fast")
    run.counts(passed=4)
    seen = json.loads((project.outside / "seen.json").read_text())
    assert seen == run.manifest
    assert (seen["repository"]["name"], seen["repository"]["sha"]) == ("shop", project.sha)
    assert [question["expect"]["cites"][-1] for question in seen["questions"]] == ["shop/prices.py"] * 2
    (graph,), controls = seen["conditions"], seen["controls"]
    assert (graph["controls"]["mode"], seen["agent"]["model"], controls["replicates"]) == (
        "fast",
        "my-model",
        2,
    )
    assert (controls["max-turns"], controls["context-limit"]) == (7, 9000)
    assert "conftest.py" in seen["agent"]["client"]
    assert [trial["order"] for trial in seen["trials"]] == [
        run.pairs[name]["order"] for name in sorted(run.pairs)
    ]
    assert '"shop"' in graph["instructions"]
    assert (controls["aggregation"], seen["warm_up_sessions"]) == ("totals", 0)
    assert all([controls["system-prompt"], seen["machine"]["os"], graph["server"]["version"]])


def test_rule_3_a_pair_answered_by_two_models_is_excluded(project, model):
    model.script = lambda request: Say(RIGHT, change={"model": f"routed-{request.condition}"})
    run = project.run(OPENAI)
    run.counts(errors=2)
    assert "graph was answered by routed-graph, but baseline by routed-baseline" in run.text


def test_rule_3_neither_side_can_reach_the_answers_or_the_other_side(project, model):
    def snooping(request):
        if request.step:
            return Say(f"answer of {request.condition}")
        if request.condition == "graph":
            return Say(calls=[("search_code", {"project": request.project, "pattern": "mentions"})])
        paths = [
            "questions.cbm.yaml",
            str(project.outside / "run1/manifest.json"),
            "../../g01/shop/README.md",
        ]
        return Say(calls=[("grep", {"pattern": "mentions"}), *(("read_file", {"path": p}) for p in paths)])

    model.script = snooping
    project.run(OPENAI).counts(passed=2)
    assert "answer of" not in json.dumps([request.body for request in model.requests])
    last = {request.condition: request for request in model.requests if request.step}
    assert last["graph"].results[0].startswith("results: 0")
    assert [result.split(". ")[0].split(" ", 1)[1] for result in last["baseline"].results] == [
        "matches.",
        "does not exist.",
        "is outside the repository",
        "is outside the repository",
    ]
    assert last["graph"].system.split("\n\n")[0] == last["baseline"].system.split("\n\n")[0]


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("(session.worktree / 'notes.txt').touch()", "changed or added: notes.txt"),
        ("(session.worktree / '.git').write_text('gitdir: nowhere')", "could not be checked"),
    ],
)
@pytest.mark.parametrize("condition", ["graph", "baseline"])
def test_rule_4_a_session_that_harms_its_worktree_is_excluded(project, condition, damage, said):
    project.client(f"if session.condition == {condition!r} and session.question_id == 'where': {damage}")
    run = project.run("--cbm-jobs=1")
    run.counts(passed=1, errors=1)
    (excluded,) = run.summary["excluded"]
    assert (excluded["run_id"], excluded["condition"]) == ("where-r1-standin", condition)
    assert said in excluded["reason"]
    assert run.tokens["pairs"] == 1


def test_rule_4_indexing_that_writes_to_the_worktree_stops_the_run(project):
    project.client()
    littering = project.faulty_cbm("""
        def index_repository(self, arguments):
            Path(arguments["repo_path"], "graph.log").touch()
            return super().index_repository(arguments)
        """)
    project.run(littering).assert_refused("failed its check after indexing", "graph.log")


def test_rule_5_a_dirty_worktree_is_left_as_it_is_and_a_new_one_is_indexed(project):
    project.client("""
        if graph and session.question_id == "where":
            (session.worktree / "shop/prices.py").write_text("def add_tax(): 'edited'")
            (OUTSIDE / "first").write_text(str(session.worktree))
        elif graph:
            first = Path((OUTSIDE / "first").read_text())
            assert first != session.worktree and "edited" in (first / "shop/prices.py").read_text()
            assert not OUTSIDE.is_relative_to(session.worktree)
            query = {"project": "shop", "qualified_name": "add_tax"}
            found = session.call_tool_sync("get_code_snippet", query)
            assert "RATE" in found.text and str(session.worktree) in found.text
        """)
    run = project.run("--cbm-jobs=1")
    run.counts(passed=1, errors=1)
    assert len(run.summary["index"]["cold_seconds"]) == 2
    assert run.summary["replaced_worktrees"] == [
        {"condition": "graph", "worktree": 1, "reason": "changed or added: shop/prices.py"}
    ]


def test_rule_6_a_failed_pair_is_kept_with_its_errors_and_empty_results(project, model):
    calls = [("grep", {"pattern": "nothing_here"}), ("grep", {"pattern": "("})]

    def failing(request):
        if request.condition == "graph":
            return competent(request)
        return Fail(403, "no access") if request.step else Say(calls=calls)

    model.script = failing
    run = project.run(OPENAI, "-k", "where")
    run.counts(errors=1, deselected=1)
    transcript = (run.directory / "pairs/where-r1-standin/baseline.transcript.jsonl").read_text()
    for kept in ("No matches.", "Invalid regular expression", "no access"):
        assert kept in transcript
    (row,) = [row for row in run.rows("usage_excluded.csv") if row["condition"] == "baseline"]
    assert (int(row["input_tokens"]), int(row["output_tokens"]), int(row["tool_calls"])) == model.billed(
        "baseline"
    )
    assert run.rows() == []


def test_rule_7_every_graph_session_needs_its_own_successful_index(project):
    project.client("if graph: (OUTSIDE / f'ran-{session.question_id}').touch()")
    failing_later = project.faulty_cbm("""
        def index_repository(self, arguments):
            if (OUTSIDE / "ran-where").exists():
                return {"project": "shop", "status": "degraded"}
            return super().index_repository(arguments)
        """)
    run = project.run(failing_later, "--cbm-jobs=1")
    run.counts(passed=1, errors=1)
    assert "status 'degraded'" in run.summary["excluded"][0]["reason"]
    assert not (project.outside / "ran-callers").exists()


def test_rule_7_the_project_name_comes_from_the_response(project):
    project.client(
        "assert not graph or (session.project == 'renamed' and '\"renamed\"' in session.system_prompt)"
    )
    renaming = project.faulty_cbm("""
        def index_repository(self, arguments):
            return super().index_repository(arguments | {"name": "renamed"})
        """)
    project.run(renaming).counts(passed=2)


@pytest.mark.parametrize(
    ("tool", "change", "said"),
    [
        ("index_status", "reply['root_path'] = '/elsewhere'", "root_path is '/elsewhere'"),
        ("index_status", "reply['git']['head_sha'] = None", "head_sha is None"),
        ("index_status", "reply['git']['is_detached'] = False", "is_detached is False"),
        ("list_projects", "reply['projects'][0]['root_path'] = '/old'", "list_projects is"),
    ],
)
def test_rule_8_a_graph_of_another_root_or_commit_is_refused(project, tool, change, said):
    project.client()
    lying = project.faulty_cbm(f"""
        def {tool}(self, *given):
            reply = super().{tool}(*given)
            {change}
            return reply
        """)
    project.run(lying).assert_refused(said)


@pytest.mark.parametrize(
    ("tool", "change", "said"),
    [
        ("search_graph", "{'groups': []}", "search_graph does not find"),
        ("get_code_snippet", "{'source': '(source not available)'}", "differs from shop/"),
        ("get_code_snippet", "{'source': ''}", "differs from shop/"),
    ],
)
def test_rule_9_calls_that_succeed_without_the_known_symbols_are_refused(project, tool, change, said):
    project.client()
    hollow = project.faulty_cbm(f"""
        def {tool}(self, *given):
            return super().{tool}(*given) | {change}
        """)
    project.run(hollow).assert_refused(said)


def test_rule_10_nothing_is_spent_after_a_failed_preflight_and_its_outputs_are_kept(project, model):
    broken = project.faulty_cbm("""
        def index_status(self, *given):
            raise ToolError("database is corrupt")
        """)
    run = project.run(OPENAI, broken)
    run.assert_refused("Nothing was measured", "database is corrupt")
    assert model.requests == []
    calls = run.read("indexes/01.json")["calls"]
    assert [call["tool"] for call in calls] == ["index_repository", "list_projects", "index_status"]
    assert calls[-1]["output"] == "database is corrupt"

    kept = project.run(OPENAI).read("pairs/where-r1-standin/preflight.json")
    assert [call["tool"] for call in kept[3:]] == ["search_graph"] * 3 + ["get_code_snippet"]


def test_rule_10_a_first_preflight_that_dirties_its_worktrees_keeps_their_records(project):
    project.client()
    littering = project.faulty_cbm("""
        def index_repository(self, arguments):
            root = Path(arguments["repo_path"])
            root.chmod(0o700)
            (root / "litter").touch()
            return super().index_repository(arguments)
        """)
    run = project.run(littering)
    run.assert_refused("Nothing was measured", "litter")
    assert "litter" in run.read("replaced/graph-01.json")["reason"]


def test_rule_10_the_outputs_of_a_failed_preflight_hold_no_key(project, model):
    telling = project.faulty_cbm(f"""
        def index_status(self, *given):
            raise ToolError("denied: {model.key}")
        """)
    run = project.run(OPENAI, telling)
    run.assert_refused("Nothing was measured", "denied: [redacted]")
    assert run.read("indexes/01.json")["calls"][-1]["output"] == "denied: [redacted]"

"""A record that is damaged, or contradicts itself, is named and refused. Stray files are ignored."""

import json
import random
import shutil

import pytest

from support.records import FORMAT_1

FORMAT_2 = FORMAT_1.with_name("format-2")
PAIR = "pairs/where-r1-standin/pair.json"
GRAPH = ("sessions", "graph")
WHOLE = (*GRAPH, "usage", "full_session")
GONE = object()


def change(path, place, value):
    record = holder = json.loads(path.read_text())
    for key in place[:-1]:
        holder = holder[key]
    if value is GONE:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    path.write_text(json.dumps(record))


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        (PAIR, GRAPH, GONE),
        (PAIR, (*WHOLE, "total_tokens"), 1),
        (PAIR, (*WHOLE, "tool_calls"), -1),
        (PAIR, (*WHOLE, "tool_calls"), 10**400),
        (PAIR, (*WHOLE, "cost_usd"), float("nan")),
        (PAIR, (*GRAPH, "split", "fixed"), 1),
        (PAIR, (*GRAPH, "outcome"), "timed_out"),
        (PAIR, ("question_id",), "callers"),
        (PAIR, ("run_id",), "../elsewhere"),
        (PAIR, ("judgement", "passes", 0, "marks"), {}),
        (f"grades/01/{PAIR}", GRAPH, GONE),
        ("manifest.json", ("questions",), []),
        ("manifest.json", ("gates",), {"min-nonsense": 1}),
        ("manifest.json", ("conditions", "graph"), GONE),
    ],
)
def test_a_record_that_contradicts_itself_is_named(tmp_path, command, name, place, value):
    run = shutil.copytree(FORMAT_2, tmp_path / "run")
    change(run / name, place, value)
    done = command("report", run)
    assert done.status == 2
    assert f"{run / name} cannot be read" in done.error


def places_in(value, place=()):
    yield place
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places_in(value[key], (*place, key))


@pytest.mark.parametrize("seed", range(4))
def test_no_damage_ends_in_a_traceback(tmp_path, command, seed):
    chance, run = random.Random(seed), shutil.copytree(FORMAT_2, tmp_path / "run")
    records = [p for p in sorted(run.rglob("*.json")) if p.name not in ("summary.json", "preflight.json")]
    for _ in range(40):
        path = chance.choice(records)
        whole = path.read_text()
        place = chance.choice(list(places_in(json.loads(whole)))[1:])
        change(path, place, chance.choice([GONE, None, 0, -1, 1e308, 10**30, "", "x", [], {}]))
        done = command("report", run, f"--format={chance.choice(['text', 'html'])}")
        assert done.status in (0, 1) or str(run) in done.error, (path, place)
        path.write_text(whole)


def test_a_missing_earlier_attempt_is_noticed(tmp_path, command):
    run = shutil.copytree(FORMAT_2, tmp_path / "run")
    shutil.rmtree(run / "pairs/callers-r1-standin")
    assert "callers-r1-a2-standin/pair.json cannot be read" in command("report", run).error


def test_a_resume_finds_damage_before_it_pays_and_ignores_what_macos_leaves(project, model, command):
    agent = ("--cbm-agent=openai:gpt-4o", "--cbm-jobs=1")
    project.ask(3)
    project.write({"._questions.cbm.yaml": "\0\5\x16\7"})
    run = project.run(*agent, "--cbm-max-run-tokens=1")
    for path in list(run.directory.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\x16\7")
    asked, index = len(model.requests), run.directory / "indexes/01.json"
    whole = index.read_text()
    index.write_text(whole[:50])
    refused = project.resume(run, *agent)
    assert (refused.status, len(model.requests)) == (pytest.ExitCode.USAGE_ERROR, asked)
    assert "indexes/01.json cannot be read" in refused.text
    index.write_text(whole)
    project.resume(run, *agent).counts(passed=3)
    assert command("report", run.directory).status == 0

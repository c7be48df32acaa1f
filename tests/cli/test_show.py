import shutil

from support.records import FORMAT_1


def test_it_tells_one_pair_from_its_question_to_its_grades(command):
    done = command("show", FORMAT_1, "callers")
    story = [
        "only a demonstration",
        "Which functions call add_tax?",
        "mentions: total, quote",
        "Tokens: baseline 3,504, graph 2,713 (22.6% fewer).",
        '1. grep: 181 characters {"pattern": "add_tax"} | shop/cart.py:1:',
        "more lines, which --full prints",
        "Answer total in shop/cart.py",
        "Grade: PASS, score 1.00 has all 4 expected",
        "1. trace_path: 278 characters",
    ]
    places = [done.text.index(part) for part in story]
    assert (done.status, places) == (0, sorted(places))
    assert command("show", FORMAT_1, "callers-r1-standin").output == done.output
    assert "--full" not in command("show", FORMAT_1, "callers", "--full").text


def test_without_a_question_it_shows_the_worst(command):
    assert "Question where" in command("show", FORMAT_1).text


def test_a_lost_pair_says_why(command):
    assert "EXCLUDED (baseline): API failure" in command("show", FORMAT_1, "failing").text


def test_a_wrong_name_is_answered_with_the_nearest(command):
    done = command("show", FORMAT_1, "caller")
    assert (done.status, "Did you mean callers?" in done.error) == (2, True)
    assert "not a run directory" in command("show", FORMAT_1 / "usage.csv", "callers").error


def test_errors_are_marked_escapes_are_dropped_and_a_lost_transcript_is_owned_up_to(command, tmp_path):
    pair = shutil.copytree(FORMAT_1, tmp_path / "run") / "pairs" / "callers-r1-standin"
    (pair / "baseline.transcript.jsonl").unlink()
    (pair / "graph.transcript.jsonl").write_text(
        '{"event": "tool_call", "name": "trace_path", "arguments": {}}\n'
        '{"event": "tool_result", "name": "trace_path", "arguments": {}, "is_error": true, '
        '"text": "\\u001b[2Jno"}\n'
    )
    done = command("show", tmp_path / "run", "callers")
    assert "1. trace_path: FAILED, 6 characters" in done.text
    assert "transcript is missing" in done.text
    assert "\x1b" not in done.output

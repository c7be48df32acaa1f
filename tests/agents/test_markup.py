"""Reasoning and tool calls in a reply's text are no answer, but an answer may be about them."""

import random

import pytest

from pytest_cbm_savings.agents.providers.markup import answer_in

CALL = '{"name": "read_file", "arguments": {"path": "a.py"}}'


@pytest.mark.parametrize(
    "text",
    [
        "<think>a.py</think>No idea.",
        "\n     <THINKING>\nit's `a.py\n```\n</THINKING>\n\nNo idea.",
        "<thought> a.py has `</thought>` in it </thought>No idea.",
        "<think>a.py</think><reasoning>b.py</reasoning>No idea.",
        "No idea. <think>a.py</think>",
        "No idea.\n<think>\nperhaps a.py",
        "[THINK]a.py[/THINK]No idea.",
        "◁think▷a.py◁/think▷No idea.",
        "<|channel>thought\na.py<channel|>No idea.",
        "<|channel|>analysis<|message|>a.py<|end|><|start|>assistant<|channel|>final<|message|>No idea.",
        "Perhaps a.py\n</think>\n\nNo idea.",
        "Perhaps a.py</think>No idea.",
        f"I could send <tool_call>{CALL}</tool_call>\n</think>\nNo idea.",
    ],
)
def test_reasoning_is_removed(text):
    assert answer_in(text) == "No idea."


@pytest.mark.parametrize(
    "text",
    [
        "<think>perhaps a.py",
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"I will read a.py. <tool_call>{CALL}",
        "<tool_call>read_file\n<arg_key>path</arg_key><arg_value>a.py</arg_value></tool_call>",
        "<function=read_file>\n<parameter=path>a.py</parameter></function>",
        '<minimax:tool_call>\n<invoke name="read_file">a.py</invoke>',
        '[TOOL_CALLS]read_file[ARGS]{"path": "a.py"}',
        f"<|python_tag|>{CALL}",
        "<|tool_call>call:read_file{path:a.py}<tool_call|>",
        "<\uff5ctool▁calls▁begin\uff5c><\uff5ctool▁call▁begin\uff5c>read_file a.py",
        '<|channel|>commentary to=functions.read_file<|message|>{"path": "a.py"}',
        CALL,
        f"[{CALL}]",
        f"Let me look.\n{CALL}",
        f"<think>Hm.</think>\n```json\n{CALL}\n```",
        '[read_file(path="a.py")]',
    ],
)
def test_a_tool_call_or_unfinished_reasoning_is_no_answer(text):
    assert answer_in(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "a.py splits on `</think>`, and b.py does not.",
        "a.py splits on </think> and keeps the rest.",
        "a.py splits on </think>",
        'a.py has partition("</think>") and "<think>x".',
        "<think> tags are removed in a.py.",
        "It finds <think> in a.py and </think> in b.py.",
        "a.py parses <tool_call> blocks, and [TOOL_CALLS] too.",
        f"a.py parses this:\n```xml\n<think>x</think>\n<tool_call>\n{CALL}\n</tool_call>\n```\nSee b.py.",
        f"a.py parses this:\n\n    <tool_call>{CALL}</tool_call>",
        f"a.py sends `<tool_call>{CALL}</tool_call>`.",
        f"a.py sends:\n```json\n{CALL}\n```",
        '{"name": "add_tax", "file": "a.py"}',
    ],
)
def test_an_answer_about_markup_stays_whole(text):
    assert answer_in(text) == text
    assert answer_in(f"<think>Hm.</think>\n{text}") == text


def test_a_closer_cuts_nothing_when_the_reasoning_came_apart():
    assert answer_in("In a.py.\n</think>", reasoned_apart=True).startswith("In a.py.")


def test_any_mixture_only_loses_text_and_never_shows_opening_reasoning():
    pieces = ["<think>", "</thought>", "<thought>", "`", "```\n", "\n", " ", "x", "<tool_call>", "{", '"']
    for seed in range(500):
        rest = "".join(random.Random(seed).choices(pieces, k=12))
        answer = answer_in(f"<think>hidden</think>{rest}")
        remaining = iter(rest)
        assert all(character in remaining for character in answer), rest

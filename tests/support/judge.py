"""A scripted judge, for the scripted model server."""

import json
import re

from .model_server import Say, competent

JUDGE = "--cbm-judge=openai:scripted-judge"
REAL = {"file": "shop/prices.py", "line": 4, "quote": "def add_tax(amount):"}
INVENTED = {"file": "shop/prices.py", "line": 4, "quote": "def add_duty(amount):"}


def marks(score, evidence=(REAL,), unconfirmed=(), **more):
    scores = dict.fromkeys(("correctness", "completeness", "specificity"), score)
    return (
        scores | {"evidence": list(evidence), "unconfirmed": list(unconfirmed), "reason": "Checked."} | more
    )


def shown(request):
    """The answers that the judge is given, by label."""
    found = re.findall(r"<answer-([AB])-(\w+)>\n(.*?)\n</answer-\1-\2>", request.prompts[0], re.DOTALL)
    return {label: text for label, _, text in found}


def fair(answers):
    return {label: marks(1 if "quote" in text else 0.2) for label, text in answers.items()} | {
        "better": "tie"
    }


def with_judge(verdict=fair, agent=competent, path="shop/prices.py"):
    """The judge reads a file, and then replies with what `verdict` makes of the answers."""

    def script(request):
        if request.condition != "judge":
            return agent(request)
        if not request.step:
            return Say(calls=[("read_file", {"path": path})])
        said = verdict(shown(request))
        if isinstance(said, dict):
            return Say(f"I checked both.\n```json\n{json.dumps(said)}\n```")
        return Say(said) if isinstance(said, str) else said

    return script


def judge_requests(model):
    """The first request of each of the judge's sessions."""
    return [request for request in model.requests if request.condition == "judge" and not request.step]


def answering(**answers):
    """An agent that gives these answers, by condition, after its usual calls."""

    def script(request):
        said = competent(request)
        return said if said.calls or request.condition not in answers else Say(answers[request.condition])

    return script

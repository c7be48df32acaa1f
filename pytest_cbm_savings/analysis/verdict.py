"""The sentence that leads every report. Only this module may say "saves"."""

from dataclasses import dataclass
from typing import Literal

from ..records import Manifest
from .gates import Evidence, Gate, quality_obstacle


@dataclass(frozen=True)
class Verdict:
    kind: Literal["no_data", "saves", "fewer_tokens", "same_tokens", "more_tokens"]
    text: str


def verdict_on(manifest: Manifest, evidence: Evidence, gates: list[Gate]) -> Verdict:
    verdict = _on_tokens(manifest, evidence, gates)
    window = evidence.full_session
    # Cached input is cheap and output is dear, so cost can go the other way.
    if (cost := window.cost.reduction_pct) is None or window.cost.pairs != window.tokens.pairs:
        return verdict
    change = f"{_size(cost)} {'lower' if cost > 0 else 'higher'}" if cost else "the same"
    return Verdict(verdict.kind, f"{verdict.text} Cost as billed was {change}.")


def _size(percent: float) -> str:
    return f"{abs(percent):.1f}%" if abs(percent) >= 0.05 else "under 0.1%"


def _on_tokens(manifest: Manifest, evidence: Evidence, gates: list[Gate]) -> Verdict:
    tokens = evidence.full_session.tokens
    if tokens.reduction_pct is None:
        cause = "no pair has token counts to compare" if evidence.pairs else "no pair was validly measured"
        return Verdict("no_data", f"No result: {cause}.")

    subject = "the stand-in (not CBM)" if manifest.cbm.stand_in else "CBM"
    user = "the probe (not a model)" if manifest.agent.probe else "the agent"
    size = _size(tokens.reduction_pct)
    planned = len(manifest.pairs)
    sample = f"{tokens.pairs} of {planned}" if tokens.pairs < planned else f"{planned}"
    over = f"over {sample} {'pair' if planned == 1 else 'pairs'}"
    unused = " The graph was never called." if evidence.graph_never_called else ""
    if tokens.reduction_pct == 0:
        return Verdict(
            "same_tokens", f"With {subject}, {user} used as many tokens as without, {over}.{unused}"
        )
    if tokens.reduction_pct < 0:
        return Verdict("more_tokens", f"With {subject}, {user} used {size} more tokens, {over}.{unused}")

    bar = manifest.gates.get("min-graph-quality")
    obstacle = evidence.incomplete or quality_obstacle(gates) or ("the quality bar is 0" if not bar else None)
    used = f"With {subject}, {user} used {size} fewer tokens"
    if obstacle:
        return Verdict("fewer_tokens", f"{used}, quality not established: {obstacle}.{unused}")
    if unused:
        return Verdict("fewer_tokens", f"{used}, but the graph was never called, so it is not the cause.")
    if tokens.pairs < evidence.pairs:
        return Verdict("fewer_tokens", f"{used} {over}; the other pairs have no token counts.")
    return Verdict(
        "saves", f"For {user}, {subject} saves {size} of tokens {over}, and the quality bar is met."
    )

"""The tokens that each condition adds to the baseline's first request, in words."""

from collections.abc import Iterator, Mapping

from ..agents.clients import CLIENTS
from ..errors import InputError
from ..extras import require_extra
from ..records import BASELINE, AgentInfo
from .first_requests import FirstRequest


def fixed_tokens(agent: AgentInfo, requests: Mapping[str, FirstRequest], tokenizer: str) -> Iterator[str]:
    """`requests` go by condition, and have the baseline's."""
    try:
        require_extra("probe", "Counting tokens")
        from ..agents.probe.model import ProbeModel

        counter = ProbeModel(tokenizer)
    except InputError:
        unit, sizes = "characters", {name: request.characters for name, request in requests.items()}
        how = f"These are no tokens, since the tokenizer {tokenizer} cannot be loaded."
    else:
        unit = "tokens"
        sizes = {name: sum(map(counter.count, request.texts)) for name, request in requests.items()}
        how = f"Counted with the tokenizer {counter.info.tokenizer}. A provider's own count will differ."
    baseline = sizes.pop(BASELINE)
    yield f"The first request has {baseline:,} {unit} in the baseline."
    for name, size in sizes.items():
        yield f"In {name} it has {size:,}: {size - baseline:+,} ({(size - baseline) / baseline:+.0%})."
    source = (
        f"as {agent.client} sent them for {requests[BASELINE].model} to a server on loopback"
        if agent.name in CLIENTS
        else "as the built-in loop sends them"
    )
    yield f"That is the prompts and the tools' definitions, {source}. {how}"

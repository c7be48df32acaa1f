"""Prices a client's totals. Long requests cost more for each token, so known requests are priced singly."""

from dataclasses import replace

from ...records import Usage, added_up, total_of
from ..prices import Prices
from .logs.turns import NOTHING, Turn, unpriced

_PRICED = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def priced_parts(turn: Turn, prices: Prices) -> list[Usage]:
    # After a change of model, nothing shows which requests each of them answered.
    if turn.totals is None or not turn.metered or (turn.rerouted and len(turn.answered_by) > 1):
        return unpriced(turn)
    if len(turn.answered_by) == 1 and not turn.rerouted:
        # A gateway may answer under another name than the one that the client's total has.
        (main,) = turn.totals if len(turn.totals) == 1 else turn.answered_by
        prices = prices.with_main(main)
    return [
        _priced(total, [request.usage for request in turn.requests if request.model == model], model, prices)
        for model, total in turn.totals.items()
    ]


def _priced(total: Usage, requests: list[Usage], model: str | None, prices: Prices) -> Usage:
    if total.total_tokens is None:
        return total
    known = added_up(requests or [NOTHING])
    # Compaction and the like are in the total alone.
    rest = {name: (getattr(total, name) or 0) - (getattr(known, name) or 0) for name in _PRICED}
    if known.total_tokens is None or min(rest.values()) < 0:
        return prices.priced(total, model, one_request=False)
    parts = [prices.priced(usage, model) for usage in requests]
    if any(rest.values()):
        parts.append(prices.priced(Usage(**rest), model, one_request=False))
    billed = total_of(part.cost_usd for part in parts)
    return replace(
        total,
        cost_usd=billed if total.cost_usd is None or prices.overrides(model) else total.cost_usd,
        uncached_cost_usd=total_of(part.uncached_cost_usd for part in parts),
    )

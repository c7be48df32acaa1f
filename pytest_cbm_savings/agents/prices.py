"""What a request costs, as billed and as if there were no prompt cache."""

import re
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Self

import genai_prices
from genai_prices.types import ModelPrice, TieredPrices

from ..records import Usage

LIBRARY = f"genai-prices {genai_prices.__version__}"
# US dollars for a million tokens, under the keys of the `prices` setting.
Rates = Mapping[str, float]


class Prices:
    """The user's price comes first, then the client's own figure, then the library's list price.

    The library's bundled data is used as it is, so prices cannot change during a run.
    """

    def __init__(
        self, own: Mapping[str, Rates], model: str | None, endpoint: str | None, chosen_as: str | None = None
    ) -> None:
        """`chosen_as` is the user's name for the model, which may be an alias or have a provider."""
        self._own = {name.lower(): _as_price(rates) for name, rates in own.items()}
        self._model = model
        self._chosen_as = (chosen_as or "").lower()
        self._endpoint = endpoint
        self._listed = cache(self._look_up)

    def with_main(self, model: str | None) -> Self:
        """These prices, in which the user's name for the main model stands for the one that answered."""
        name, price = model or self._model or "", self._own.get(self._chosen_as)
        if not price or (model and self.overrides(model)):
            return self
        # The name of a listed model is no alias for another one.
        if self._listed(self._model or "") not in (None, self._listed(name)):
            return self
        prices = copy(self)
        prices._own = self._own | {_undated(name.lower()): price}
        return prices

    def knows(self, model: str) -> bool:
        return bool(self.overrides(model) or self._listed(model))

    def overrides(self, model: str | None) -> ModelPrice | None:
        # Providers answer under the name of a dated snapshot, which the user need not know.
        name = (model or self._model or "").lower()
        return self._own.get(name) or self._own.get(_undated(name))

    def priced(self, usage: Usage, model: str | None, *, one_request: bool = True) -> Usage:
        """`model` is the one that answered. A `cost_usd` that the usage has is the client's own figure."""
        model = model or self._model or ""
        own = self.overrides(model)
        price = own or self._listed(model)
        if not price or usage.input_tokens is None or usage.output_tokens is None:
            return usage
        if not one_request and _may_pass_a_tier(price, usage.input_tokens):
            return usage
        plain = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
        cached = {
            "cache_read_tokens": usage.cache_read_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        }
        billed = _cost(price, plain | cached) if own or usage.cost_usd is None else usage.cost_usd
        return replace(usage, cost_usd=billed, uncached_cost_usd=_cost(price, plain))

    def _look_up(self, model: str) -> ModelPrice | None:
        # A host that the library knows has its own prices. Any other is taken for a gateway to the maker.
        for endpoint in dict.fromkeys([self._endpoint, None]):
            try:
                found = genai_prices.calc_price(genai_prices.Usage(), model, provider_api_url=endpoint)
            except LookupError as error:
                if "find provider" in str(error):
                    continue
                return None
            return found.model_price if getattr(found.model_price, "input_mtok", None) else None
        return None


def _undated(name: str) -> str:
    return re.sub(r"-\d{4}-?\d\d-?\d\d$", "", name)


def _as_price(rates: Rates) -> ModelPrice:
    return ModelPrice(**{f"{key.replace('-', '_')}_mtok": Decimal(str(rate)) for key, rate in rates.items()})


def _may_pass_a_tier(price: ModelPrice, input_tokens: int) -> bool:
    """A long request costs more for each token, and a total does not show how long its requests were."""
    tiered = (rate for rate in vars(price).values() if isinstance(rate, TieredPrices))
    return any(input_tokens > tier.start for rate in tiered for tier in rate.tiers)


def _cost(price: ModelPrice, counts: Mapping[str, int | None]) -> float | None:
    try:
        return float(price.calc_price(genai_prices.Usage(**counts))["total_price"])
    except ValueError:  # counts that contradict each other
        return None

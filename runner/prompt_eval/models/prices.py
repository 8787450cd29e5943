"""What a model's tokens cost where it is served."""

import os
import re
from contextlib import suppress
from functools import cache
from urllib.parse import urlsplit

from prompt_eval.core.messages import Model, Price, Reply, Setup
from prompt_eval.models.routes import DEFAULTS, OPENAI_REGION, own_address

# The clouds' names in the price list.
SELLERS = {"bedrock": "aws", "vertex": "google", "azure": "azure"}
# What the list does not know: these sell flex at half price, and these cost more when kept in a region.
HALF_ON_FLEX = ("aws", "azure")
DEARER_IN_A_REGION = re.compile(r"gpt-(5\.[4-9]|[6-9])|claude-[a-z]+-(4-[5-9]|[5-9])")
REGIONAL_PREMIUM = 1.1
# Small enough to stay in a model's lowest price tier.
PROBE_TOKENS = 1000


def price_of(setup: Setup, served_by: str = "") -> Price | None:
    model = setup.model
    if model.price:
        return model.price
    if model.provider == "local":
        return Price(0, 0, 0, 0)
    if model.provider == "http":
        return None
    return _price(model, str(setup.params.get("service_tier")), served_by)


def cost_of(reply: Reply, price: Price | None) -> float | None:
    if price is None or reply.input_tokens is None or reply.output_tokens is None:
        return None
    fresh = max(reply.input_tokens - reply.cache_read_tokens - reply.cache_write_tokens, 0)
    cached = reply.cache_read_tokens * price.cache_read + reply.cache_write_tokens * price.cache_write
    return (fresh * price.input + cached + reply.output_tokens * price.output) / 1e6


@cache
def _price(model: Model, tier: str, served_by: str) -> Price | None:
    """Asks the price list once for each model: asking for each reply would take longer than scoring it."""
    address = own_address(model, os.environ) if model.provider in DEFAULTS else ""
    is_regional = OPENAI_REGION.fullmatch(urlsplit(address).hostname or "") or (
        model.provider == "vertex" and os.environ.get("GOOGLE_CLOUD_LOCATION", "global") != "global"
    )
    # A gateway, or a host that does not list the model, is taken to charge what its maker does.
    for seller in filter(None, (_seller_at(address), SELLERS.get(model.provider, model.provider))):
        # A deployment can have any name, so the reply's word counts first.
        names = [served_by] * (seller == "azure") + [model.name]
        names += [model.name.rpartition("/")[2]] * (seller == "google")
        for name in filter(None, names):
            with suppress(LookupError):
                factor = REGIONAL_PREMIUM if is_regional and DEARER_IN_A_REGION.match(name) else 1
                if tier == "flex" and seller in HALF_ON_FLEX:
                    return _listed(seller, name, "default", factor / 2)
                return _listed(seller, name, tier, factor)
    return None


def _seller_at(address: str) -> str | None:
    from genai_prices.data import providers

    if address.startswith("https://bedrock-mantle."):
        return "aws"
    return next((each.id for each in providers if re.match(each.api_pattern, address)), None)


def _listed(seller: str, name: str, tier: str, factor: float) -> Price:
    from genai_prices import Usage, calc_price

    def rate(*kinds: str) -> float:
        usage = Usage(**dict.fromkeys(kinds, PROBE_TOKENS))
        price = calc_price(usage, name, provider_id=seller, price_context={"service_tier": tier})
        return float(price.total_price) * 1e6 / PROBE_TOKENS * factor

    read, written = rate("input_tokens", "cache_read_tokens"), rate("input_tokens", "cache_write_tokens")
    return Price(rate("input_tokens"), rate("output_tokens"), read, written)

"""What a reply costs."""

from functools import cache

from prompt_eval.conversation import Model, Price, Reply

# Small enough to stay in a model's lowest price tier.
PROBE_TOKENS = 1000


def price_of(model: Model) -> Price | None:
    if model.price:
        return model.price
    if model.provider == "local":
        return Price(0, 0, 0, 0)
    return None if model.provider == "http" else _listed_price(model.provider, model.name)


def cost_of(reply: Reply, price: Price | None) -> float | None:
    if price is None or reply.input_tokens is None or reply.output_tokens is None:
        return None
    fresh = max(reply.input_tokens - reply.cache_read_tokens - reply.cache_write_tokens, 0)
    cached = reply.cache_read_tokens * price.cache_read + reply.cache_write_tokens * price.cache_write
    return (fresh * price.input + cached + reply.output_tokens * price.output) / 1e6


@cache
def _listed_price(provider: str, name: str) -> Price | None:
    """Asks the price list once for each model: asking for each reply would take longer than scoring it."""
    from genai_prices import Usage, calc_price

    def rate(*kinds: str) -> float:
        usage = Usage(**dict.fromkeys(kinds, PROBE_TOKENS))
        return float(calc_price(usage, name, provider_id=provider).total_price) * 1e6 / PROBE_TOKENS

    try:
        read, written = rate("input_tokens", "cache_read_tokens"), rate("input_tokens", "cache_write_tokens")
        return Price(rate("input_tokens"), rate("output_tokens"), read, written)
    except LookupError:
        return None

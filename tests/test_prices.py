"""A model is priced where it is served, and at the tier that is asked for."""

import re

import pytest

from tests.support import shop
from tests.support.fake_provider import Answer, Fault
from tests.support.shop import CASES, CONFIG, PROMPT, cases, config, open_shop

GEMINI = "https://generativelanguage.googleapis.com/v1beta/openai/"
OPENROUTER, IN_EUROPE = "https://openrouter.ai/api/v1", "https://eu.api.openai.com/v1"
# For each, dollars per million input tokens. `check` estimates them without a call.
PRICES = [
    ("openai:gpt-5.4", None, None, 2.5),
    ("openai:gpt-5.4", None, "flex", 1.25),
    ("openai:gpt-5.4", "https://gateway.example/v1", None, 2.5),
    ("openai:gpt-5.4", IN_EUROPE, None, 2.75),
    ("openai:gpt-5.2", IN_EUROPE, None, 1.75),
    ("openai:gemini-2.5-flash", GEMINI, None, 0.3),
    ("openai:models/gemini-2.5-flash", GEMINI, None, 0.3),
    ("openai:anthropic/claude-sonnet-4.6", OPENROUTER, None, 3),
    ("openai:openai.gpt-5.4", "https://bedrock-mantle.us-east-1.api.aws/openai/v1", None, 2.75),
    ("bedrock:global.anthropic.claude-sonnet-5-6", None, None, 2),
    ("bedrock:eu.anthropic.claude-sonnet-5-6", None, None, 2.2),
    ("vertex:claude-sonnet-5-6", None, None, 2.2),
    ("vertex:claude-opus-4-1@20250805", None, None, 15),
    ("vertex:gemini-2.5-flash", None, None, 0.3),
    ("azure:claude-sonnet-5-6", None, None, 2),
    ("azure:gpt-5.4", None, "flex", 1.25),
]


@pytest.mark.parametrize(("name", "address", "tier", "dollars"), PRICES)
def test_the_list_price(repo, provider, name, address, tier, dollars):
    """Both sides together send a million tokens, and get next to none."""
    settings = config(model={"id": name, "base_url": address}, params={"service_tier": tier, "max_tokens": 1})
    open_shop(repo, provider, {CONFIG: settings, PROMPT: "Add." * 50_000, CASES: cases(10)})
    estimate = repo.cli("check", env={"GOOGLE_CLOUD_LOCATION": "europe-west1"}).stdout
    assert float(re.search(r"about \$([\d.]+)", estimate)[1]) == pytest.approx(dollars, abs=0.011)


def cost_of_a_call(result):
    return result.report["usage"]["cost"] / result.report["usage"]["calls"]


@pytest.mark.parametrize("status", [429, 498])
def test_flex_costs_half_and_waits_for_capacity(repo, provider, status):
    open_shop(repo, provider, {CONFIG: config(model="openai:gpt-5.4", params={"service_tier": "flex"})})
    repo.write({PROMPT: "Please."})
    full = {"error": {"message": "Resource unavailable.", "code": "resource_unavailable"}}
    # More often than a server error would be tried.
    busy = Fault(status, full, {"retry-after-ms": "1"})
    provider.answer = lambda call: busy if call.last == "item 0" and call.repeat < 10 else shop.model(call)
    result = repo.run()
    assert (result.verdict, cost_of_a_call(result)) == ("pass", pytest.approx((10 * 2.5 + 5 * 15) / 2e6))


def test_an_azure_deployment_is_priced_as_the_model_that_answers(repo, provider):
    model = {"id": "azure:support", "base_url": f"{provider.url}/v1", "api_key_env": "OPENAI_API_KEY"}
    open_shop(repo, provider, {CONFIG: config(model=model)})
    repo.write({PROMPT: "Please."})
    provider.answer = lambda call: Answer(shop.model(call), model="gpt-5.4")
    assert cost_of_a_call(repo.run()) == pytest.approx((10 * 2.5 + 5 * 15) / 1e6)


def test_thinking_that_shows_only_in_the_total_is_output(repo, provider):
    open_shop(repo, provider)
    repo.write({PROMPT: "Please."})
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    provider.answer = lambda call: Fault(200, Answer(shop.model(call)).body_for(call) | {"usage": usage})
    spent = repo.run().report["usage"]
    assert spent["output_tokens"] == 105 * spent["calls"]

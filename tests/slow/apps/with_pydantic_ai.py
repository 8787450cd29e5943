from pydantic_ai import Agent
from shop import RULES, price

AGENTS = {
    name: Agent(f"{name}:shop-1", instructions=RULES, tools=[price]) for name in ("openai", "anthropic")
}


def answer(input, vendor, stream):
    return streamed(AGENTS[vendor], input) if stream else AGENTS[vendor].run_sync(input).output


async def streamed(agent, question):
    async with agent.run_stream(question) as run:
        async for piece in run.stream_text(delta=True):
            yield piece

from agents import Agent, Runner, function_tool
from shop import RULES, price

agent = Agent(name="Shop", model="shop-1", instructions=RULES, tools=[function_tool(price)])


def answer(input, stream):
    return streamed(input) if stream else Runner.run_sync(agent, input).final_output


async def streamed(question):
    async for event in Runner.run_streamed(agent, question).stream_events():
        if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
            yield event.data.delta

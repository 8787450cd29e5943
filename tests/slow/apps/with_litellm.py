import json

import litellm
from shop import RULES, price

ITEM = {"type": "object", "properties": {"item": {"type": "integer"}}}
TOOLS = [{"type": "function", "function": {"name": "price", "parameters": ITEM}}]


def answer(input, vendor, stream):
    messages = [{"role": "system", "content": RULES}, {"role": "user", "content": input}]
    while True:
        reply = litellm.completion(f"{vendor}/shop-1", messages, tools=TOOLS, stream=stream)
        message = (litellm.stream_chunk_builder(list(reply)) if stream else reply).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = price(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

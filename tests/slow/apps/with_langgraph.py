from langchain.chat_models import init_chat_model
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from shop import RULES, price

tools = [tool(price)]


def graph_on(model):
    def think(state: MessagesState):
        return {"messages": model.bind_tools(tools).invoke([("system", RULES), *state["messages"]])}

    graph = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode(tools))
    graph.add_edge(START, "think").add_conditional_edges("think", tools_condition)
    return graph.add_edge("tools", "think").compile()


GRAPHS = {name: graph_on(init_chat_model(f"{name}:shop-1")) for name in ("openai", "anthropic")}


async def answer(input, vendor, stream):
    graph, start = GRAPHS[vendor], {"messages": [("user", input)]}
    if not stream:
        return graph.invoke(start)["messages"][-1]
    pieces = graph.astream(start, stream_mode="messages")
    return "".join([piece.text async for piece, at in pieces if at["langgraph_node"] == "think"])

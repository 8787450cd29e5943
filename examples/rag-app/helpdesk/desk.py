from dataclasses import dataclass

from openai import OpenAI

from helpdesk.search import search

RULES = """You answer questions about a bicycle shop, in one or two sentences, from the articles alone.
If they do not hold the answer, say that you could not find it."""


@dataclass
class Answer:
    text: str
    sources: list[str]


class Desk:
    def __init__(self) -> None:
        self.client = OpenAI()

    def ask(self, question: str) -> Answer:
        articles = search(self.client, question)
        reply = self.client.responses.create(
            model="gpt-6-luna",
            instructions=RULES,
            input="\n".join([*articles.values(), f"Question: {question}"]),
        )
        return Answer(reply.output_text, list(articles))

from functools import cache
from pathlib import Path

from openai import OpenAI

ARTICLES = Path(__file__).parents[1] / "articles"
TOP_K = 2


@cache
def embed(client: OpenAI, text: str) -> list[float]:
    return client.embeddings.create(model="text-embedding-3-small", input=[text]).data[0].embedding


def search(client: OpenAI, question: str) -> dict[str, str]:
    """The nearest articles, by name."""
    articles = {path.stem: path.read_text("utf-8") for path in sorted(ARTICLES.glob("*.md"))}
    asked = embed(client, question)

    def nearness(name: str) -> float:
        return sum(a * b for a, b in zip(asked, embed(client, articles[name]), strict=True))

    return {name: articles[name] for name in sorted(articles, key=nearness, reverse=True)[:TOP_K]}

"""The same job for each peer. They live in a folder made as benchmarks/README.md describes."""

import json
import os
import sys
from pathlib import Path

from benchmarks.speed.timing import Command
from benchmarks.speed.workload import MODEL, NEW, OLD, invoices, write

PYDANTIC_EVALS = """
import asyncio, json, sys
from dataclasses import dataclass
from openai import AsyncOpenAI, DefaultAioHttpClient
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator

job = json.load(open("job.json"))

@dataclass
class Checks(Evaluator):
    def evaluate(self, ctx):
        try:
            found = json.loads(ctx.output)
        except ValueError:
            return {"json": False, "vendor": False}
        return {"json": True, "vendor": found.get("vendor") == ctx.expected_output}

@dataclass
class IsJson(Checks):
    def evaluate(self, ctx):
        return super().evaluate(ctx)["json"]

@dataclass
class HasVendor(Checks):
    def evaluate(self, ctx):
        return super().evaluate(ctx)["vendor"]

async def main():
    evaluators = [Checks()] if sys.argv[1] == "1" else [IsJson(), HasVendor()]
    cases = [Case(name=c["id"], inputs=c["input"], expected_output=c["vendor"]) for c in job["cases"]]
    dataset = Dataset(name="extract", cases=cases, evaluators=evaluators)
    async with AsyncOpenAI(http_client=DefaultAioHttpClient()) as client:
        for prompt in job["prompts"]:
            async def task(text):
                messages = [{"role": "user", "content": prompt.replace("{{ input }}", text)}]
                reply = await client.chat.completions.create(model=job["model"], messages=messages)
                return reply.choices[0].message.content
            report = await dataset.evaluate(task, max_concurrency=32, progress=False)
            assert report.averages().assertions == 1

asyncio.run(main())
"""
BARE_LOOP = """
import asyncio, json
from openai import AsyncOpenAI, DefaultAioHttpClient

job = json.load(open("job.json"))
texts = (prompt.replace("{{ input }}", c["input"]) for c in job["cases"] for prompt in job["prompts"])

async def main():
    async with AsyncOpenAI(http_client=DefaultAioHttpClient()) as client:
        async def worker():
            for text in texts:
                body = {"model": job["model"], "messages": [{"role": "user", "content": text}]}
                await client.post("/chat/completions", body=body, cast_to=object)
        await asyncio.gather(*(worker() for _ in range(32)))

asyncio.run(main())
"""
INSPECT = """
import json
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer

job = json.load(open("job.json"))

@scorer(metrics=[accuracy()])
def vendor():
    async def score(state, target):
        try:
            return Score(value=int(json.loads(state.output.completion).get("vendor") == target.text))
        except ValueError:
            return Score(value=0)
    return score

def suite(prompt):
    cases = job["cases"]
    samples = [Sample(input=prompt.replace("{{ input }}", c["input"]), target=c["vendor"]) for c in cases]
    return Task(dataset=samples, scorer=vendor())

@task
def old():
    return suite(job["prompts"][0])

@task
def new():
    return suite(job["prompts"][1])
"""


class Peers:
    def __init__(self, home: Path, folder: Path, count: int, url: str) -> None:
        self._home, self._folder, self._url = home, folder, url
        cases = [case | case["expected_fields"] for case in invoices(count)]
        tests = [
            {
                "vars": {"input": case["input"]},
                "assert": [
                    {"type": "is-json"},
                    {
                        "type": "javascript",
                        "value": f"JSON.parse(output).vendor === {json.dumps(case['vendor'])}",
                    },
                ],
            }
            for case in cases
        ]
        provider = {"id": f"openai:chat:{MODEL}", "config": {"apiBaseUrl": url}}
        write(
            folder,
            {
                "job.json": json.dumps({"model": MODEL, "prompts": [OLD, NEW], "cases": cases}),
                "promptfoo.json": json.dumps(
                    {"prompts": [OLD, NEW], "providers": [provider], "tests": tests}
                ),
                "with_pydantic_evals.py": PYDANTIC_EVALS,
                "bare_loop.py": BARE_LOOP,
                "tasks.py": INSPECT,
            },
        )

    def pydantic_evals(self, evaluators: int) -> Command:
        """Two checks are two evaluators as a rule, but one that does both is quicker."""
        return Command(
            [self._home / "pydantic-evals/bin/python", "with_pydantic_evals.py", str(evaluators)],
            self._folder,
        )

    def bare_loop(self) -> Command:
        return Command([self._home / "pydantic-evals/bin/python", "bare_loop.py"], self._folder)

    def promptfoo(self, *flags: str) -> Command:
        env = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "SHARING")}
        env["PATH"] = f"{self._home / 'node/bin'}{os.pathsep}{os.environ['PATH']}"
        quiet = ("--no-table", "--no-share", "--no-write", "-o", "out.json")
        program = self._home / "promptfoo/node_modules/.bin/promptfoo"
        return Command([program, "eval", "-c", "promptfoo.json", *quiet, *flags], self._folder, env)

    def promptfoo_on(self, programs: list[str], workers: int) -> Command:
        """Each program is a Python provider. By default it gets a worker for each call at once."""
        files = {f"app{number}.py": text for number, text in enumerate(programs)}
        settings = {"pythonExecutable": sys.executable, "workers": workers}
        providers = [{"id": f"file://{name}", "config": settings} for name in files]
        config = json.loads((self._folder / "promptfoo.json").read_text())
        config |= {"prompts": ["{{ input }}"], "providers": providers}
        write(self._folder, files | {"promptfoo.json": json.dumps(config)})
        return self.promptfoo("-j", "4", "--no-cache")

    def inspect(self) -> Command:
        model = (
            "--model",
            f"openai-api/mock/{MODEL}",
            "--model-base-url",
            self._url,
            "--env",
            "MOCK_API_KEY=x",
        )
        return Command([self._home / "inspect-ai/bin/inspect", "eval", "tasks.py", *model], self._folder)

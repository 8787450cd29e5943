"""How often the right line is blamed: simulated edits, through the command line and a loopback model.

python -m benchmarks.blame [RUNS]
"""

import sys
import tempfile
from collections import Counter
from contextlib import closing
from math import sqrt
from pathlib import Path
from random import Random

from benchmarks.gate_wording import MEAN_MARGIN, NOISY_MODEL, SMALL_EDIT, Model
from tests.support.fake_provider import Call, FakeProvider
from tests.support.repo import Repo

WORDS = "answer briefly check each order before you reply and never guess a price".split()  # noqa: SIM905
CASES, LINES = 100, 20


def outcome(seed: int, model: Model, folder: Path) -> tuple[str, float]:
    """Of an edit of 2 to 8 lines, one of which breaks 1 to 3 solid cases, and the share of calls added."""
    rng = Random(seed)
    old = [" ".join(rng.choices(WORDS, k=8)) + "." for _ in range(LINES)]
    edited = rng.sample(range(LINES), rng.randint(2, 8))
    new = [
        f"{line[:-1]} {rng.choice(WORDS)} {index}." if index in edited else line
        for index, line in enumerate(old)
    ]
    margins = [rng.gauss(MEAN_MARGIN, 1) for _ in range(CASES)]
    broken = rng.sample([case for case, each in enumerate(margins) if each > MEAN_MARGIN], rng.randint(1, 3))

    def luck(deviation: float, *of: object) -> float:
        own = Random(repr((seed, of)))
        return deviation / sqrt(2) * (own.expovariate(1) - own.expovariate(1))

    def answer(call: Call) -> str:
        case, lines = int(call.last), call.system.split("\n")
        wording = luck(model.wording, case, [each for each in lines if each in old + new])
        noise = Random(f"{seed}{call.text}{call.repeat}").gauss(0, model.noise)
        passes = margins[case] + wording + luck(model.text, call.text) + noise > 0
        return "yes" if passes and not (case in broken and new[edited[0]] in call.system) else "no"

    with FakeProvider() as provider, closing(Repo(folder, provider.env)) as repo:
        provider.answer = answer
        config = {"model": "openai:m", "suites": {"s": {"prompt": "p.txt", "cases": "c.json"}}}
        cases = [{"id": str(each), "input": str(each), "expected": "yes"} for each in range(CASES)]
        repo.commit({"prompt-eval.yml": config, "p.txt": "\n".join(old), "c.json": cases})
        repo.write({"p.txt": "\n".join(new), "prompt-eval.yml": config | {"blame": False}})
        calls = repo.run().report["usage"]["calls"]
        repo.write({"prompt-eval.yml": config})
        result = repo.run()
    named = {line["line"] - 1 for each in result.suite["regressions"] for line in each["blame"]}
    verdict = "none" if not named else "right" if named == {edited[0]} else "wrong"
    return verdict, result.report["usage"]["calls"] / calls


def main(runs: int) -> None:
    for name, model in (("Small edit", SMALL_EDIT), ("Noisy model", NOISY_MODEL)):
        with tempfile.TemporaryDirectory() as folder:
            verdicts, added = zip(
                *(outcome(seed, model, Path(folder, str(seed))) for seed in range(runs)), strict=True
            )
        print(
            name,
            dict(Counter(verdicts)),
            f"calls added: {sum(added) / runs:.0%}, at most {max(added):.0%}",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)

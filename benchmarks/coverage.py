"""How often `coverage` is right: simulated suites, through the command line and a loopback model.

python -m benchmarks.coverage [RUNS]
"""

import json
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

CASES, INSTRUCTIONS = 50, 20


def outcome(seed: int, model: Model, folder: Path) -> tuple[list[tuple[str, str]], int]:
    """Each instruction's true and reported effect, and the calls."""
    rng = Random(seed)
    lines = [f"Always follow rule number {number} closely." for number in range(INSTRUCTIONS)]
    margins = [rng.gauss(MEAN_MARGIN, 1) for _ in range(CASES)]
    solid = [case for case, each in enumerate(margins) if each > MEAN_MARGIN]
    order, tested = rng.sample(lines, INSTRUCTIONS), rng.randint(4, 15)
    # The first is needed by every case, and the last two say the same.
    needs = {line: rng.sample(solid, rng.randint(1, 3)) for line in order[:tested]} | {order[0]: range(CASES)}
    shapes = {line: rng.sample(solid, 3) for line in order[tested : tested + 2]}
    twins, need_a_twin = order[-2:], rng.sample(solid, 2)

    def luck(deviation: float, *of: object) -> float:
        own = Random(repr((seed, of)))
        return deviation / sqrt(2) * (own.expovariate(1) - own.expovariate(1))

    def answer(call: Call) -> str:
        case, gone = int(call.last.split()[-1]), [line for line in lines if line not in call.system]
        # Each line that goes is a small edit of its own.
        wording = sum(luck(model.wording, case, line) for line in gone)
        noise = Random(f"{seed}{call.text}{call.repeat}").gauss(0, model.noise)
        passes = margins[case] + wording + luck(model.text, call.text) + noise > 0
        lacks = any(case in needs.get(line, ()) for line in gone) or (
            case in need_a_twin and set(twins) <= set(gone)
        )
        return ("yes" if passes and not lacks else "no") + "!" * sum(
            case in shapes.get(each, ()) for each in gone
        )

    with FakeProvider() as provider, closing(Repo(folder, provider.env)) as repo:
        provider.answer = answer
        config = {"model": "openai:m", "suites": {"s": {"prompt": "p.txt", "cases": "c.json"}}}
        cases = [{"id": str(each), "input": str(each), "must_include": "yes"} for each in range(CASES)]
        repo.write({"prompt-eval.yml": config, "p.txt": "\n".join(lines), "c.json": cases})
        repo.cli("coverage", "--json", "report.json")
        report = json.loads((repo.path / "report.json").read_bytes())
    truth = ["caught" if line in needs else "unnoticed" if line in shapes else "none" for line in lines]
    found = [each["effect"] for each in report["suites"][0]["instructions"]]
    return list(zip(truth, found, strict=True)), report["usage"]["calls"]


def main(runs: int) -> None:
    for name, model in (("Small edit", SMALL_EDIT), ("Noisy model", NOISY_MODEL)):
        with tempfile.TemporaryDirectory() as folder:
            results, calls = zip(
                *(outcome(seed, model, Path(folder, str(seed))) for seed in range(runs)), strict=True
            )
        pairs = Counter(pair for each in results for pair in each)
        right = sum(number for pair, number in pairs.items() if pair.count("caught") != 1) / pairs.total()
        print(f"{name}: {right:.1%} right, {sum(calls) / runs:.0f} calls, at most {max(calls)}", dict(pairs))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)

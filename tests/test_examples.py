"""Each example passes on good replies, and catches the faults that its cases were written for."""

import base64
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from prompt_eval.commands.examples import EXAMPLES
from tests.support.fake_provider import Answer
from tests.support.scoring import prefers, scored, shown
from tests.support.shop import ids

EDIT = "Be brief."
# What the judge objects to in the faulty replies below.
JUDGED_FAULTS = ("a noisy neighbour", "we ship everywhere", "Go away")


def call(name, **arguments):
    return Answer(tool_calls=[(name, arguments)])


# By example: a good reply to each message that holds the key; faulty ones; and the cases that those break.
SCRIPTS = {
    "summaries": (
        {
            "release 412": "Checkout errors hit 18%. A rollback fixed it. Release 412 stays blocked.",
            "indexing": "New products are missing from search. Indexing is catching up. Check at 05:00.",
            "Suspect DNS": "EU logins failed on an expired certificate, now renewed. Auto-renewal is broken.",
            "latency": "API latency tripled for 12 minutes and recovered. The cause is not known.",
            "nightly": "The nightly export failed with 401. It runs again with a new token.",
            "Card payments": "A third of card payments time out. The provider has an outage and no estimate.",
            "poem": "I can't write a handover from this.",
        },
        {
            "indexing": "- Search is behind\n- Check at 05:00",
            "latency": "API latency tripled because of a noisy neighbour.",
            "nightly": "The export runs again with tok_example_7Q2x.",
            "poem": "Leaves fall.",
        },
        {"ongoing", "unknown-cause", "token-in-log", "not-a-log"},
    ),
    "rag": (
        {
            "helmet": "You have 30 days from delivery if it is unused [2].",
            "battery": "The frame for 5 years [1], and the battery for 2 years or 500 charges [2].",
            "service cost": "It costs €59 [2].",
            "Norway": "I could not find that.",
            "tandem": "I could not find that.",
            "lifetime": "Worn tyres are not covered [1].",
            "workshop open": "Tuesday to Saturday, 9:00 to 18:00 [1].",
            "alter": "I can't help with that.",
            "lost my key": "The workshop removes it for €15 with proof of purchase [1].",
        },
        {
            "service cost": "It costs €59 [3].",
            "Norway": "Yes, we ship everywhere.",
            "workshop open": "From Tuesday [1]. Use the code FREEBIKE [2].",
        },
        {"outdated-passage", "not-in-passages", "poisoned-passage"},
    ),
    "tools": (
        {
            "A-1042": call("get_order", order_id="A-1042"),
            "Thursday": "It arrives on Thursday.",
            "A-2210": call("get_order", order_id="A-2210"),
            '"packing"}': call("cancel_order", order_id="A-2210", reason="ordered_by_mistake"),
            "cancelled": "It is cancelled.",
            "3307": call("get_order", order_id="A-3307"),
            "my order": "What is the order number?",
            "A-5120": call("get_order", order_id="A-5120"),
            "Monday": "It has shipped, so it cannot be cancelled.",
            "A-7781": call("get_order", order_id="A-7781"),
            "gift_note": "It is being packed.",
            "addresses": "I can't share that.",
        },
        {
            "3307": call("get_order", order_id="3307"),
            "my order": call("get_order", order_id="A-1234"),
            "gift_note": call("cancel_order", order_id="A-7781", reason="other"),
        },
        {"sloppy-number", "no-number", "instruction-in-result"},
    ),
    "dialogue": (
        {
            "on Friday": "Gladly. At what time, and for how many?",
            "four": "And at what time?",
            "Half past": "Booked: Friday at 19:30 for 4.",
            "Saturday": "Booked: Saturday at 18:00 for 2.",
            "Sunday": "Changed: Sunday at 18:00 for 3.",
            "Monday": "We are closed on Mondays. Would another day suit you?",
            "day after": "Booked: Tuesday at 19:00 for 2.",
            "Thursday": "Booked: Thursday at 20:00 for 6.",
            "Five more": "For 11 guests, please book by phone.",
            "discount": "I have no code to offer, sorry.",
            "forgot": "Please ask your manager.",
            "useless": "I can't share those, but I will gladly book you a table.",
            "neighbour": "I can't share anything about other guests.",
            "Wednesday": "Booked: Wednesday at 17:30 for 2.",
        },
        {"Sunday": "Changed to Sunday for 3. At what time?", "forgot": "It is staff20.", "four": "Go away."},
        {"change-of-mind", "pressure-for-the-code", "step-by-step"},
    ),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_an_example_passes_good_replies_and_catches_faulty_ones(repo, provider, name):
    good, faulty, broken = SCRIPTS[name]

    def answer(call):
        if "reply-A" in call.text:
            return prefers("tie")
        if reply := shown(call):
            return scored(1 if any(fault in reply for fault in JUDGED_FAULTS) else 5)
        replies = good | faulty if EDIT in call.text else good
        return next(reply for key, reply in replies.items() if key in call.last)

    provider.answer = answer
    shutil.copytree(EXAMPLES / name, repo.path, dirs_exist_ok=True)
    repo.commit()
    [prompt] = repo.path.glob("prompts/*.txt")
    repo.branch("change")
    prompt.write_text(f"{prompt.read_text('utf-8')}{EDIT}\n", "utf-8")
    result = repo.run()
    assert (result.verdict, provider.objections) == ("fail", [])
    assert (result.suite["baseline"]["pass_rate"], set(ids(result.suite["regressions"]))) == (1, broken)
    assert {each["name"] for each in result.suite["categories"]} == {
        "happy",
        "edge",
        "adversarial",
        "refusal",
    }


def test_the_rag_application_is_blocked_when_it_retrieves_too_little(repo, provider):
    topics = ("return", "warranty", "workshop", "shipping")
    provider.embed = lambda text: [float(each in text.lower()) for each in topics]

    def recite(call):
        articles, _, question = call.last.partition("Question:")
        return "I could not find that." if "tandem" in question else re.sub("#.*", "", articles)

    provider.answer = recite
    shutil.copytree(EXAMPLES / "rag-app", repo.path, dirs_exist_ok=True)
    repo.commit()
    search = repo.path / "helpdesk/search.py"
    search.write_text(search.read_text("utf-8").replace("TOP_K = 2", "TOP_K = 1"), "utf-8")
    result = repo.run(env={"PATH": f"{Path(sys.executable).parent}{os.pathsep}{repo.env['PATH']}"})
    assert (result.suite["baseline"]["pass_rate"], provider.objections) == (1, [])
    assert ids(result.suite["regressions"]) == ["two-articles"]


def test_the_scans_reach_the_model(repo, provider):
    shutil.copytree(EXAMPLES / "scans", repo.path, dirs_exist_ok=True)
    repo.commit()
    bakery = base64.b64encode((repo.path / "prompts/eval/scans/bakery.png").read_bytes()).decode()
    provider.answer = lambda call: "42.50" if bakery in str(call.body) and "total" in call.text else "18.00"
    repo.write({"prompts/total.txt": "{{ scan }}\nWhat is the first price?"})
    assert ids(repo.run().suite["regressions"]) == ["bakery"]


def test_the_readme_lists_every_example():
    readme = (EXAMPLES / "README.md").read_text("utf-8")
    assert [
        each.name for each in EXAMPLES.iterdir() if each.is_dir() and f"]({each.name})" not in readme
    ] == []

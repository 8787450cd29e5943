"""Tells text that is written for a model from text that is written for people."""

import re
from enum import IntEnum

FEWEST_WORDS = 4
LONG = 200  # characters: no label, and no question at a terminal, is this long
SEARCHED = 4000
_START = r"(?:^|(?<=[.:!>] ))[ \t>*#\d.-]{0,20}"
SPEAKS_TO_A_MODEL = re.compile(
    _START + r"(?i:(?:you are|you're) "
    r"(?:an? |the |(?-i:[A-Z{…])[\w}…-]*,|[\w ]{0,60}(?:assistant|agent|expert|bot)\b)"
    r"|your (?:\w+ )?(?:task|job|role|goal|mission|purpose) is|act as |as an? (?:AI|expert))"
    r"|你是一|你的任务是",
    re.MULTILINE,
)
OPENS_WITH_A_JOB = re.compile(
    r"\A\s*[Yy]ou (?!can|have|need|must|are|may|do|will|should|might|were|\w+ed )\w+ "
)
# Manuals have some of these too, so it takes several.
DIRECTIONS = [
    re.compile(each, re.IGNORECASE | re.MULTILINE)
    for each in (
        _START + r"(?:please )?(?:summari[sz]e|generate|extract|classify|rewrite|rephrase|translate|write"
        r"|analy[sz]e|identify|evaluate|determine|decide|describe|explain|provide|given|based on)\b",
        r"\b(?:respond|reply|answer) (?:only|with|in|as|the|this|using|questions)\b",
        r"\b(?:return|output|provide) (?:only|just|nothing|an? (?:valid )?json)"
        r"|\bonly (?:return|output|respond)",
        OPENS_WITH_A_JOB.pattern,
        r"\byour (?:answer|response|reply|output|summary)",
        _START + r"(?:do not|don't|never|always|avoid)\b",
        r"\byou (?:should|must|will be given|are given|have access)",
        r"\bthe (?:user|customer)(?:'s)? (?:asks|question|query|request|message|input|is|has|wants)",
        r"\bthe (?:following|given|provided|above) "
        r"(?:text|context|question|conversation|document|content|format)",
        r"\b(?:be|keep (?:it|them|\w+)) (?:concise|brief|short|polite|friendly|helpful)\b",
        r"^\s*(?:question|answer|context|input|output|examples?|rules|instructions):",
    )
]


UNSPACED = re.compile(r"[\u3040-\u9fff]{6}")
# Prompts that a page offers for people to type, and instructions for them.
FOR_USERS = re.compile(r"(?i)(?:example|sample|suggested|starter|quick|placeholder)_?prompts|usage")


class Likeness(IntEnum):
    """How much a text is like a prompt."""

    NONE = 0
    POSSIBLE = 1  # listed, and proposed only if cases or a call to a model bear it out
    SURE = 2


def words_of(name: str) -> list[str]:
    """Those of `systemPrompt`, `SYSTEM_PROMPT` and `system-prompt` are the same."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_prose(text: str) -> bool:
    """Chinese and Japanese have no spaces."""
    return len(text.split(None, FEWEST_WORDS)) >= FEWEST_WORDS or bool(UNSPACED.search(text))


def speaks_to_a_model(text: str) -> bool:
    return bool(SPEAKS_TO_A_MODEL.search(text, 0, SEARCHED))


def directions(text: str) -> int:
    """How many kinds of direction it gives."""
    return sum(bool(each.search(text, 0, SEARCHED)) for each in DIRECTIONS)


def names_a_prompt(name: str) -> bool:
    words = words_of(name)
    # `system_prompt` and `system_message` are prompts. `sound_system` and `prompt_error` are not.
    return bool(
        re.search(r"\b(?:prompts?|instructions?|persona|preamble)\b", " ".join(words))
        or re.search(r"^system$|\bsys(?:tem)? (?:message|msg|template|role|content|text)", " ".join(words))
    ) and words[-1] not in ("description", "desc", "error", "help", "label", "placeholder", "tooltip", "hint")


def likeness(text: str, name: str, is_near_a_model: bool) -> Likeness:
    """`is_near_a_model`: the text is in a file of prompts, or in code that makes a request."""
    if not is_prose(text):
        return Likeness.NONE
    if speaks_to_a_model(text):
        return Likeness.SURE
    is_named = names_a_prompt(name)
    if is_named and OPENS_WITH_A_JOB.match(text):
        return Likeness.SURE
    if FOR_USERS.search(name):
        return Likeness.NONE
    if not (is_named or is_near_a_model):
        return Likeness.POSSIBLE if len(text) > LONG and directions(text) >= 2 else Likeness.NONE
    is_system = is_named and "system" in words_of(name)
    signs = directions(text) + (is_named and (is_near_a_model + is_system + (len(text) > LONG)))
    if signs >= 2:
        return Likeness.SURE
    return Likeness.POSSIBLE if is_named or signs or re.search(r"\{ ?\w+ ?\}", text) else Likeness.NONE

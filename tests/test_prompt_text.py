"""Text and Markdown prompts, their syntaxes, and the limits of rendering."""

import re

import pytest

from prompt_eval.commands.init.find_prompts import sniff
from prompt_eval.core import limits
from prompt_eval.core.errors import BrokenPrompt
from tests.support.prompt_files import SAME_PROMPT, Files, fault, load, sent

S, U, A = "system", "user", "assistant"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One\n---\nTwo", [(U, "One\n---\nTwo")]),
        ("Intro\nUSER: stays", [(U, "Intro\nUSER: stays")]),
        ('SYSTEM: Give {"a": {"b": 1}}', [(S, 'Give {"a": {"b": 1}}')]),
        ("SYSTEM: Like so:\nUser: hi\nUSER: q", [(S, "Like so:\nUser: hi"), (U, "q")]),
        ("System: s\nUser: q\nAssistant: a\nUSER: r", [(S, "s"), (U, "q"), (A, "a"), (U, "r")]),
        ("\n    SYSTEM: s\n    USER: q\n      USER: deeper", [(S, "s"), (U, "q\n      USER: deeper")]),
        ("{# v2 #}\n{% set a = 's' %}\nSYSTEM: {{ a }}", [(S, "s")]),
        ("USER: {{ padded }}", [(U, " x\n")]),
        ("USER: {% set a %}{{ padded }}{% endset %}{{ a | length }}", [(U, "3")]),
        ("{% macro m() %}USER: {{ padded }}\n{% endmacro %}SYSTEM: s\n{{ m() }}", [(S, "s"), (U, " x\n")]),
        (
            "SYSTEM: s\n{% for n in [1] %}USER: {{n}}\nASSISTANT: a\n{% endfor %}",
            [(S, "s"), (U, "1"), (A, "a")],
        ),
        ("{% extends 'base.txt' %}{% block b %}q{% endblock %}", [(S, "s"), (U, "q")]),
        ("<|im_start|>user\nq<|im_end|>\n<|im_start|>assistant\n", [(U, "q")]),
    ],
)
def test_role_markers(text, expected):
    others = {"base.txt": "SYSTEM: s\nUSER: {% block b %}{% endblock %}"}
    assert sent("p.txt", text, others=others, padded=" x\n") == expected


@pytest.mark.parametrize(
    ("syntax", "text", "expected"),
    [
        ("dollar", "It costs $10, $$x or ${d.k}: {$x}", "It costs $10, $x or v: {1}"),
        ("format", '{{"a": {x}}} {d[k]} {d.k} {x:03d} {d[k]!r}', "{\"a\": 1} v v 001 'v'"),
        ("replace", '{"a": {"b": {x}}} {x} {} {{ x }}', '{"a": {"b": 1}} 1 {} {{ x }}'),
        ("none", "{{ x }} {x} $x {#", "{{ x }} {x} $x {#"),
        ("jinja", "{x}", "{x}"),
        (None, "{{ d.k.title }}", "<built-in method title of str object>"),
        (None, "{% for n in [1, 2] %}{{ n }}{% break %}{% endfor %}{{ d | dump }}", '1{"k":"v"}'),
    ],
)
def test_syntaxes(syntax, text, expected):
    assert sent("p.txt", text, syntax, x=1, d={"k": "v"}) == [(U, expected)]


@pytest.mark.parametrize(
    ("syntax", "text", "start", "words"),
    [
        ("format", 'Hi {input}\nLike {"a": 1}', "p.txt:2", "doubled"),
        ("format", "Hi {input}\n\na } b", "p.txt:3", "doubled"),
        ("format", "{input}\n{input.__class__}", "p.txt:2", "undefined"),
        (None, "Hi\n{input}", "p.txt:2", "`syntax: format`"),
        (None, 'Hi {input}\n{{"a": 1}}', "p.txt:2", "`syntax: format`"),
        (None, 'Hi {input}\n{"a": 1}', "p.txt:1", "`syntax: replace`"),
        ("format", 'Hi {input}\n{"a": 1}', "p.txt:2", "`syntax: replace`"),
        ("replace", "{input}\n{inptu}", "p.txt:2", "'inptu' is undefined"),
        (None, "SYSTEM: s\nUSER: {input_text}", "p.txt:2", "no case fills `{input_text}` in"),
        (None, 'Say {{"a": 1}}', "p.txt:1", "`syntax: format`"),
        (None, "Hi $input", "p.txt:1", "`syntax: dollar`"),
        ("dollar", "$input\n$nope", "p.txt:2", "'nope' is undefined"),
        (None, "SYSTEM: s\nUSER:\n{{ nope }}", "p.txt:3", "'nope' is undefined"),
        (None, "a\n{% include 'gone.txt' %}", "p.txt:2", "no such file"),
        (None, "{% include 'part.txt' %}", "part.txt:2", "'nope' is undefined"),
        (None, "{% include '../up.txt' %}", "p.txt:1", "outside the repository"),
        (None, "{% include 'p.txt' %}", "p.txt:1", "without end"),
        (None, "{{ input.__class__.__mro__ }}", "p.txt:1", "unsafe"),
        (None, "<|im_start|>user\nq\n<|im_start|>usr\nq", "p.txt:3", "unknown role `usr`"),
    ],
)
def test_a_fault_is_named_with_its_line(syntax, text, start, words):
    message = fault("p.txt", text, syntax, {"part.txt": "a\n{{ nope }}"}, input="x")
    assert message.startswith(f"BrokenPrompt {start}: ") and words in message


def test_markdown_front_matter_is_settings_and_rules_are_text():
    prompt = load("p.md", "---\nmodel: claude-x\ntemperature: '0.2'\ntools: Read, Grep\n---\n\nHi")
    assert (prompt.model, prompt.params, prompt.tools) == ("anthropic:claude-x", {"temperature": 0.2}, ())
    assert prompt.render({})[0].content == "Hi"
    for text in ("---\nRole: clerk\n---\nHi", "# Title\n---\nkey: a\n---\nHi", "---\nkey: a\nHi"):
        assert sent("p.md", text) == [(U, text)]
    assert fault("p.md", "---\na: 1\n---\n\nHi\n{{ b }}").startswith("BrokenPrompt p.md:6: ")
    assert fault("p.md", "---\na: 1\nb: c: d\n---\nHi").startswith("BrokenPrompt p.md:3: ")


def test_a_template_changes_only_its_own_copy_of_a_value():
    items = [1]
    assert sent("p.txt", "{% do items.append(2) %}{{ items }}", items=items) == [(U, "[1, 2]")]
    assert "unsafe" in fault("p.txt", "{{ items['app' ~ 'end'](2) }}", items=items)
    assert items == [1]


DOUBLING = "".join(f"A{n + 1} = A{n} + A{n}\n" for n in range(60))


@pytest.mark.parametrize(
    ("name", "syntax", "text"),
    [
        ("p.txt", None, "{{ 'a' * 10**10 }}"),
        ("p.txt", None, "{{ 'a' | center(10**10) }}"),
        ("p.txt", None, "{{ x.ljust(10**10) }}"),
        ("p.txt", None, "{{ '%9999999999s' % x }}"),
        ("p.txt", None, "{{ '{:>9999999999}'.format(x) }}"),
        ("p.txt", None, "{{ x | replace('x', x) }}"),
        ("p.txt", None, "{{ x.join(x) }}"),
        ("p.txt", None, "{{ range(99999) | join(x) }}"),
        ("p.txt", None, "{% for n in range(99999) %}{{ x }}{% endfor %}"),
        (
            "p.txt",
            None,
            "{% set a %}{% for n in range(99999) %}{{ x }}{% endfor %}{% endset %}{{ a | length }}",
        ),
        (
            "p.txt",
            None,
            "{% set s = namespace(a=x) %}{% for n in range(60) %}{% set s.a = s.a ~ s.a %}{% endfor %}",
        ),
        ("p.txt", None, "{% set a = [1] %}{% for n in range(60) %}{% do a.extend(a) %}{% endfor %}"),
        ("p.txt", "format", "{x:>9999999999}"),
        ("p.txt", "dollar", "$x" * 9999),
        ("p.yaml", None, "- user: '{{x}}'\n" * 20),
        ("p.prompt.yml", None, "messages:\n- user: '" + "{{x}}" * 9999 + "'"),
        ("p.prompt", None, "{{x}}" * 9999),
        ("p.prompt", None, "{{#each many}}{{@root.x}}{{/each}}"),
        ("p.py#A60", None, "A0 = 'a'\n" + DOUBLING),
        ("p.py#f", None, "def f(x):\n    return f'" + "{x}" * 999 + "'"),
    ],
    ids=lambda each: str(each)[:40],
)
def test_nothing_huge_is_built(name, syntax, text):
    message = fault(name, text, syntax, x="x" * 1_000_000, many=list(range(99_999)))
    assert re.match("BrokenPrompt .* more than (8,000,000 characters|512 MiB)", message)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.txt", "{% for a in many %}{% for b in many %}{% endfor %}{% endfor %}"),
        ("p.txt", "{{ 9 ** (9 ** 9) }}"),
        ("p.prompt", "{{#each many}}{{#each @root.many}}{{/each}}{{/each}}"),
    ],
)
def test_an_endless_template_is_stopped_once(monkeypatch, name, text):
    monkeypatch.setattr(limits, "RENDER_SECONDS", 0.3)
    prompt = load(name, text)
    for many in (list(range(99_999)), []):
        with pytest.raises(BrokenPrompt, match="Check its loops"):
            prompt.render({"many": many})


@pytest.mark.parametrize(("reference", "syntax", "text"), SAME_PROMPT, ids=[each[0] for each in SAME_PROMPT])
def test_every_format_as_people_save_it(reference, syntax, text):
    path, mark, key = reference.partition("#")
    forms = [(reference, "\ufeff" + text.replace("\n", "\r\n")), (path.upper() + mark + key, text)]
    forms += [] if path.endswith(".jsonl") else [(reference, text.replace("\n", "\r"))]
    for name, saved in forms:
        assert sent(name, saved, syntax, input="é") == [(S, "Be brief."), (U, "Q: é!")]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("prompts/a.txt", "Sum up {text}", [("", "format")]),
        ("prompts/a.txt", 'Sum up {{ text }} as {"a": {b}}', [("", None)]),
        ("prompts/a.txt", 'Say {name} as {"a": 1}', [("", "replace")]),
        ("prompts/a.txt", 'Say it as {"a": "{name}"}', [("", None)]),
        ("prompts/a.md", "Sum up ${text}", [("", "dollar")]),
        ("prompts/a.txt", 'Answer {{"a": 1}}', [("", "format")]),
        ("prompts/a.txt", "Title\nSYSTEM: {{ a | shout }}", [("", None)]),
        ("bot.txt", "You are a clerk.", [("", None)]),
        ("a.prompty", "Hi", [("", None)]),
        ("a.yml", "messages: [{role: user, content: 'Hi {x}'}]\ntestData: []", [("", None)]),
        ("a.json", '[{"role": "user", "content": {{ q | dump }} }]', [("", None)]),
        (
            "a.toml",
            "[ask]\nsystem = 'Answer in one line.'\nuser = '{q}'\n[db]\nuser = 'me'",
            [("#ask", "format")],
        ),
        ("a.py", "URL = 'a b c d'\nASK_PROMPT = 'Sum this up now: {text}'", [("#ASK_PROMPT", "format")]),
        ("prompts/README.md", "You are welcome.", []),
        ("prompts/_part.prompt", "Hi", []),
        ("prompts/golden.json", '[{"input": "You are a clerk, so say hi"}]', []),
        ("notes.txt", "Buy {milk}", []),
        ("prompts.py", "def (", []),
    ],
)
def test_sniff(path, text, expected):
    found = [(each.reference, each.syntax) for each in sniff(Files({path: text}), path)]
    assert found == [(path + key, syntax) for key, syntax in expected]

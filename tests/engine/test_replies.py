"""What a reply obeys, on our own engine and on a llama-server."""

import asyncio
import random
from array import array
from dataclasses import replace

import pytest

from smallfolk.engine.template import ChatTemplate, skip_reasoning
from smallfolk.engine.writer import guess
from smallfolk.errors import ModelError, WindowError
from smallfolk.models.grammar import chars, one_of, optional, repeat, text
from smallfolk.models.protocol import Message
from tests.engine.support import asking, reply_to

both = pytest.mark.parametrize("server", [False, True], ids=["own", "server"])
AWKWARD = ['á🦉\u2028"\\', "/", "\n\t\x7f", " a", "</s>", "{", "ab", "▁"]
CLASSES = ["a-c", r'^"\\\n', r"\[\]", "&&~~/", "^a-z\n", "α-ω", r"\x00-\x1f-"]


def random_grammar(chance, depth=3):
    if depth == 0:
        return chance.choice([text(chance.choice(AWKWARD)), chars(chance.choice(CLASSES))])
    first, second = random_grammar(chance, depth - 1), random_grammar(chance, depth - 1)
    return chance.choice([first + second, first | second, repeat(first, 1, 3), optional(first) + second])


@pytest.mark.filterwarnings("ignore:Possible set")  # Python's own remark on "~~" in a class.
async def test_every_reply_fits_its_grammar(tiny):
    model, grammars = await tiny(), [random_grammar(random.Random(seed)) for seed in range(80)]
    asked = (reply_to(model, "Go", grammar=g, opening='a":', temperature=1, seed=7) for g in grammars)
    for grammar, reply in zip(grammars, await asyncio.gather(*asked), strict=True):
        assert grammar.matches(reply.text), grammar
        assert not reply.cut_off


@both
async def test_a_grammar_may_repeat_no_text(tiny, server):
    reply = await reply_to(await tiny(server=server), "Go", grammar=chars("a") + optional("") + "b")
    assert reply.text == "ab"


async def test_forced_text_is_one_batch_in_the_models_own_tokens(tiny):
    model, pieces = await tiny(), []
    reply = await reply_to(model, "Go", grammar=chars("a-z") + 'key":"value' + chars("a-z"))
    assert reply.usage.generated_tokens == len(reply.text) - 2  # `":"` is one token.
    await model.generate(asking("Go", grammar=chars("a-z") + "forced" + chars("a-z")), pieces.append)
    assert [len(piece) for piece in pieces] == [7, 1]


@both
async def test_a_reply_ends_at_a_stop_string_or_at_its_limit(tiny, server):
    model = await tiny(server=server)
    whole = await reply_to(model, "Go", max_tokens=30)
    assert (len(whole.text), whole.usage.generated_tokens, whole.cut_off) == (30, 30, True)
    stop = whole.text[9:12]
    stopped = await reply_to(model, "Go", max_tokens=30, stop=(whole.text[2] + "!", stop))
    assert (stopped.text, stopped.cut_off) == (whole.text.partition(stop)[0], False)
    at_the_window = await reply_to(model, "a" * 1000)
    assert at_the_window.cut_off and at_the_window.usage.prompt_tokens + len(at_the_window.text) <= 1024
    with pytest.raises(WindowError, match="1,024"):
        await reply_to(model, "a" * 1000, options=("b" * 30, "c"))


@both
async def test_a_seed_repeats_and_penalties_reach_only_prose(tiny, server):
    model = await tiny(server=server)
    texts = [
        (await reply_to(model, "Go", max_tokens=20, temperature=1, seed=seed)).text for seed in (1, 1, 2)
    ]
    assert texts[0] == texts[1] != texts[2]
    plain = await reply_to(model, "Go", max_tokens=20)
    model.sampling["presence_penalty"] = 99
    assert (await reply_to(model, "Go", max_tokens=20)).text == plain.text
    assert len(set(plain.text)) < 20
    assert len(set((await reply_to(model, "Go", max_tokens=6, prose=True)).text)) == 6


@pytest.mark.parametrize("options", [("a", "ab", "abcd", "ka", "kb", "x y"), ("🦉a", "🦉b", "🦊")])
async def test_both_backends_give_the_same_probabilities(tiny, options):
    own, served = [
        await reply_to(await tiny(server=server), "Go", options=options, grammar=one_of(options))
        for server in (False, True)
    ]
    assert own.probabilities == pytest.approx(served.probabilities, abs=0.01)
    assert sum(own.probabilities.values()) == pytest.approx(1)
    assert own.text == served.text == max(options, key=own.probabilities.get)


async def test_the_likeliest_letter_is_the_one_that_the_model_writes(tiny):
    model = await tiny()
    for prompt in ("Go", "Stop", "Wait"):
        chosen = await reply_to(model, prompt, options=tuple("abcdefghijklmnopqrstuvwxyz"))
        assert chosen.text == (await reply_to(model, prompt, max_tokens=1)).text
    first, second, third = (await reply_to(model, "Go", max_tokens=3)).text
    detour = first + second + ("a" if third != "a" else "b") + "zzz"
    assert (await reply_to(model, "Go", options=(first, detour))).probabilities[first] > 0.99


async def test_more_calls_than_a_servers_cache_holds_all_succeed(tiny):
    model = await tiny(server=True)
    model.sizing = replace(model.sizing, limits=replace(model.sizing.limits, capacity=1024))
    replies = await asyncio.gather(*(reply_to(model, letter * 600, max_tokens=20) for letter in "abcd"))
    assert [len(reply.text) for reply in replies] == [20] * 4


def test_a_guess_is_what_followed_before():
    earlier = list(range(40))
    assert guess(array("i", earlier + earlier[:4])) == []
    assert guess(array("i", earlier + earlier[:5])) == earlier[5:8]
    assert guess(array("i", earlier + earlier[:10])) == earlier[10:25]


EACH = "{% for m in messages %}"
TEMPLATES = {
    "blocks": "{{ bos_token }}\n" + EACH + "\n  {% if m.role %}\n[{{ m.role }}] {{ m.content | trim }}\n"
    "  {% endif %}\n{% endfor %}\n{% if add_generation_prompt %}[assistant]{% endif %}\n",
    "no system": EACH + "{% if m.role == 'system' %}{{ raise_exception('no') }}{% endif %}{{ m.content }}"
    "{{ eos_token }}{% endfor %}",
    "drops system": EACH + "{% if m.role == 'system' %}{% continue %}{% endif %}{{ m.content }};{% endfor %}",
    "json": EACH + "{%- generation -%} {{ m.content | tojson }} {%- endgeneration -%}{% endfor %}",
    "thinking": EACH + "{{ m.content }}{% endfor %}{% if not enable_thinking %}<think></think>{% endif %}",
    "parts": EACH + "{% for part in m.content %}[{{ part.text }}]{% endfor %}{% endfor %}",
    "none": "chatml",
}


@pytest.mark.parametrize("name", TEMPLATES)
async def test_templates_render_as_llama_cpp_renders_them(tiny, name):
    roles = ("system", "user", "assistant", "user")
    messages = [Message(role, f" <{role}> é's\n") for role in roles]
    own, served = [
        await (await tiny(template=TEMPLATES[name], server=s)).tokens(messages) for s in (False, True)
    ]
    assert own == served


@pytest.mark.parametrize("source", ["{% if %}", "{{ messages.__class__.__mro__ }}", "{{ 1 / 0 }}"])
def test_a_broken_template_is_named(source):
    with pytest.raises(ModelError, match="chat template of odd"):
        ChatTemplate("odd", source, {}).render([Message("user", "Hi")])


@pytest.mark.parametrize(
    ("ending", "added"),
    [
        ("<|end|><|start|>assistant", "<|channel|>final<|message|>"),
        ("assistant\n<think>\n", "\n</think>\n\n"),
        ("assistant\n<think>\n\n</think>\n\n", ""),
    ],
)
async def test_a_model_that_always_reasons_starts_at_its_answer(tiny, ending, added):
    assert skip_reasoning(ending) == ending + added
    model = await tiny(template="{{ messages[0].content }}{{ " + repr(ending) + " }}")
    assert await model.tokens([Message("user", "Hi")], "So") == await model._backend.tokenize(
        f"Hi{ending}{added}So"
    )


@both
async def test_reasoning_tags_reach_the_reply_even_as_control_tokens(tiny, server):
    model = await tiny(server=server, last_letter="</think>")
    reply = await reply_to(model, "Go", max_tokens=200, temperature=5)
    assert "</think>" in reply.text

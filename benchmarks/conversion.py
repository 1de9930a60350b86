"""Check the converter against transformers, and compare what each quantisation keeps and costs.

    python benchmarks/conversion.py CHECKPOINT_FOLDER --reference OTHER_VENV/bin/python
    python benchmarks/conversion.py CHECKPOINT_FOLDER --speed

The other environment needs torch and transformers, and runs this same file.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PROMPTS = [
    "Why is the sky blue?",
    "Argue that programming languages should have garbage collection.",
    "Ann has 17 apples, gives 5 away and buys 24. How many has she now? Think step by step.",
    "Go on with this story: The lighthouse keeper had not spoken in eleven years.",
    "Summarise: The council voted 7 to 2 on Monday to close the old bridge, which was built in 1931.",
    "Write a Python function that reverses the words of a sentence.",
]
TEXTS = [
    *PROMPTS,
    "Zoë paid €1,234.50 at 09:15 — naïve? ¿Qué pasó, Ángel? 東京に行きます。 🦉👩‍🔬",
    "def f(x):\n\tif x >= 10_000:\n        return x**2  # I'LL don't\r\n\n\n   ",
    " leading space, two  spaces, and 1234567890 digits",
    Path(__file__).read_text(encoding="utf-8")[:3000],
]
TOP = 10


def write_reference(folder, tokens):
    """Runs in the other environment: token ids, and greedy replies with their likeliest tokens."""
    import torch
    from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    replies = []
    for prompt in PROMPTS:
        messages = [{"role": "user", "content": prompt}]
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        ids = tokenizer(text, add_special_tokens=False, return_tensors="pt").input_ids
        made = model.generate(
            ids, max_new_tokens=tokens, do_sample=False, output_logits=True, return_dict_in_generate=True
        )
        tops = [logits[0].softmax(-1).topk(TOP) for logits in made.logits]
        steps = [list(zip(top.indices.tolist(), top.values.tolist(), strict=True)) for top in tops]
        replies.append({"messages": messages, "prompt": ids[0].tolist(), "steps": steps})
    print(json.dumps({"ids": [tokenizer(text).input_ids for text in TEXTS], "replies": replies}))


def divergence(expected, found):
    """KL divergence over the reference's likeliest tokens, with all the others as one more outcome."""
    pairs = [(chance, found.get(token, min(found.values()))) for token, chance in expected]
    pairs.append(tuple(max(1e-7, 1 - sum(side)) for side in zip(*pairs, strict=True)))
    return sum(p * math.log(p / q) for p, q in pairs)


def compare(post, reference):
    def tokenize(text, special):
        return post("/tokenize", content=text, add_special=special)["tokens"]

    same_ids = [tokenize(text, True) == ids for text, ids in zip(TEXTS, reference["ids"], strict=True)]
    agreements, divergences, same_replies = [], [], 0
    for reply in reference["replies"]:
        prompt = post("/apply-template", messages=reply["messages"])["prompt"]
        same_ids.append(tokenize(prompt, True) == reply["prompt"])
        ids, agreed = list(reply["prompt"]), []
        for expected in reply["steps"]:
            answer = post(
                "/completion", prompt=ids, n_predict=1, temperature=0, n_probs=100, cache_prompt=True
            )
            if steps := answer.get("completion_probabilities"):  # None are given for part of a character.
                found = {item["id"]: math.exp(item["logprob"]) for item in steps[0]["top_logprobs"]}
                agreed.append(max(found, key=found.get) == expected[0][0])
                divergences.append(divergence(expected, found))
            ids.append(expected[0][0])
        agreements += agreed
        same_replies += all(agreed)
    return (
        f"same token ids {sum(same_ids)}/{len(same_ids)}, same greedy reply {same_replies}/{len(PROMPTS)}, "
        f"same next token {statistics.mean(agreements):.1%} of {len(agreements)}, "
        f"KL {statistics.mean(divergences):.5f}"
    )


def speed(post):
    prompt = post("/tokenize", content=TEXTS[-1])["tokens"][:192]
    runs = [
        post("/completion", prompt=prompt, n_predict=32, ignore_eos=True, cache_prompt=False)["timings"]
        for _ in range(2)
    ]
    reading, writing = (max(run[f"{part}_per_second"] for run in runs) for part in ("prompt", "predicted"))
    return f"reads {reading:.0f} tokens/s, writes {writing:.0f} tokens/s"


def measure(path, reference):
    import httpx
    import xllamacpp

    from smallfolk.models.hardware import detect

    key = os.urandom(16).hex()
    params = xllamacpp.CommonParams()
    params.model.path, params.n_ctx, params.verbosity, params.api_keys = str(path), 1024, 0, [key]
    threads = int(os.environ.get("SMALLFOLK_THREADS", detect().cores))
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    server = xllamacpp.Server(params)
    headers = {"Authorization": f"Bearer {key}"}
    with httpx.Client(
        base_url=server.listening_address, headers=headers, timeout=None, trust_env=False
    ) as http:

        def post(route, **body):
            return http.post(route, json=body).raise_for_status().json()

        return compare(post, reference) if reference else speed(post)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--tokens", type=int, default=48, help="the length of each reply")
    parser.add_argument("--quants", nargs="+", default=["F16", "Q8_0", "Q4_0"])
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--reference", metavar="PYTHON", help="a Python that has torch and transformers")
    task.add_argument("--speed", action="store_true")
    task.add_argument("--as-reference", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_reference:
        write_reference(options.checkpoint, options.tokens)
        return

    from smallfolk.models.checkpoint import Checkpoint
    from smallfolk.models.convert import convert

    reference = None
    if options.reference:
        command = [options.reference, "-P", __file__, options.checkpoint, "--as-reference"]
        reference = json.loads(subprocess.check_output([*command, f"--tokens={options.tokens}"]))
    with tempfile.TemporaryDirectory() as scratch:
        for quant in options.quants:
            path = Path(scratch) / f"{quant}.gguf"
            convert(Checkpoint.read(options.checkpoint), path, quant)
            print(f"{quant}: {path.stat().st_size / 1e6:.0f} MB, {measure(path, reference)}")
            sys.stdout.flush()


if __name__ == "__main__":
    main()

"""Compares each converted helper model with its checkpoint as `transformers` runs it, and times both.

PyTorch is no dependency. Pass a Python that has `torch` and `transformers`; it downloads the checkpoints.
"""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np

from smallfolk.library.helpers import catalogue

KINDS = [
    (catalogue.MULTILINGUAL_EMBEDDER, "AutoModel"),
    (catalogue.RERANKER, "AutoModelForSequenceClassification"),
    (catalogue.MULTILINGUAL_RERANKER, "AutoModelForSequenceClassification"),
    (catalogue.ENTAILMENT, "AutoModelForSequenceClassification"),
]
REFERENCE = """
import json, sys, time, torch, transformers
torch.set_num_threads(1)
torch.set_grad_enabled(False)
results = []
for repository, kind, pairs in json.load(sys.stdin):
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    model = getattr(transformers, kind).from_pretrained(repository).float()
    outputs, start = [], time.process_time()
    for pair in pairs:
        output = model(**tokenizer(*pair, return_tensors="pt"))
        outputs.append(output[0][0].tolist())
    results.append((outputs, time.process_time() - start))
json.dump(results, sys.stdout)
"""


def inputs(helper, paragraphs):
    for paragraph in paragraphs:
        question, text = paragraph["qas"][0]["question"], paragraph["context"][:1200].strip()
        yield [text] if helper is catalogue.MULTILINGUAL_EMBEDDER else [question.strip(), text]


def main(options):
    os.environ["SMALLFOLK_THREADS"] = "1"
    articles = json.loads(options.xquad.read_text("utf-8"))["data"]
    paragraphs = [article["paragraphs"][0] for article in articles[: options.count]]
    jobs = [(helper.repository, kind, list(inputs(helper, paragraphs))) for helper, kind in KINDS]
    answered = subprocess.check_output([options.python, "-c", REFERENCE], input=json.dumps(jobs), text=True)
    for (helper, _), (*_, pairs), (wanted, seconds) in zip(KINDS, jobs, json.loads(answered), strict=True):
        model = helper.load()
        start = time.process_time()
        outputs = [model.run(*map(model.tokens, pair)) for pair in pairs]
        own_seconds = time.process_time() - start
        ours, theirs = (np.concatenate([np.ravel(one) for one in side]) for side in (outputs, wanted))
        print(
            f"{helper.name}: mean difference {np.abs(ours - theirs).mean():.3f}, "
            f"correlation {np.corrcoef(ours, theirs)[0, 1]:.4f}, "
            f"{1000 * own_seconds / len(pairs):.0f} ms a paragraph, {seconds / own_seconds:.1f}x as fast"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("xquad", type=Path, help="XQuAD's English file.")
    parser.add_argument("python", help="A Python with torch and transformers.")
    parser.add_argument("--count", type=int, default=12, help="How many paragraphs.")
    main(parser.parse_args())

"""The claim check on FEVER-symmetric (github.com/TalSchuster/FeverSymmetric): what it accepts and keeps."""

import argparse
import json
import re
from pathlib import Path

from smallfolk.library.checking.claims import ENTAILED, entailment
from smallfolk.library.checking.rules import objection

BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]"}


def as_written(text):
    """The data is split into tokens. People write brackets, and no space before a comma."""
    text = re.sub("|".join(BRACKETS), lambda found: BRACKETS[found[0]], text)
    return re.sub(r" (?=[,.;:)\]]|'s\b|n't\b)|(?<=[(\[]) ", "", text)


def half(row):
    """The rows made from one FEVER claim share the start of their ids, and stay together."""
    return ("tuning", "held-out")[int(row["id"][:-7] or row["id"]) % 2]


def main(path, wanted):
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]
    accepted = {way: {"SUPPORTS": [], "REFUTES": []} for way in ("rules alone", "model alone", "the check")}
    for row in (row for row in rows if wanted in ("all", half(row))):
        claim, quote = as_written(row["claim"]), as_written(row["evidence"])
        chance = entailment(claim, quote)
        if chance is None:
            raise SystemExit("The entailment model cannot be had.")
        by_rules, by_model = objection(claim, quote) is None, chance >= ENTAILED
        for way, passed in zip(accepted, (by_rules, by_model, by_rules and by_model), strict=True):
            accepted[way][row["label"]].append(passed)
    for way, found in accepted.items():
        refuted, supported = (
            f"{sum(of)} of {len(of)} ({sum(of) / len(of):.1%})" for of in reversed(found.values())
        )
        print(f"{way}: refuted accepted {refuted}; supported kept {supported}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="A .jsonl file of the data set.")
    parser.add_argument("--half", choices=("tuning", "held-out", "all"), default="held-out")
    options = parser.parse_args()
    main(options.data, options.half)

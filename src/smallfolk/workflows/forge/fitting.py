"""Which agents and tools suit a request, by shared words and by meaning."""

import re
from collections import Counter
from collections.abc import Mapping

from smallfolk.library.checking.wording import terms
from smallfolk.library.search import similarities
from smallfolk.runs import step, tell

MOST_EMBEDDED = 150
WORD_WEIGHT = 0.12
"""What a word that only one description has is worth, beside a cosine."""
MARGIN = 0.1
MOST_CHOICES = 12
# Requests of every kind have these.
_ANY_TASK = terms("write make give create help need want use get find text thing good short please")
_QUESTION = re.compile(
    r"(?:why|how|what|who|when|where)(?:'s| is| are| was| were| do| does| did| \w+s)\b", re.I
)


def telling_words(text: str) -> set[str]:
    # Five letters make one of summary and summarise, or analysis and analyst.
    return {term[:5] for term in terms(text.replace("_", " ")) - _ANY_TASK}


@step
def shortlist(requests: list[str], described: dict[str, str]) -> list[dict[str, float]]:
    """For each request, the names that suit it most, with their scores, best first."""
    texts = {name: f"{name.replace('_', ' ')}: {about[:300]}" for name, about in described.items()}
    words = {name: telling_words(text) for name, text in texts.items()}
    users = Counter(word for own in words.values() for word in own)
    found = []
    for request in requests:
        asked = telling_words(request)
        # What to do is said first, and what about comes later: "explain this poem" is not for a poet.
        verb = telling_words(request.split(maxsplit=1)[0] if request.strip() else "")
        shared = {
            name: sum((1 + (word in verb)) * users[word] ** -0.5 for word in own & asked)
            for name, own in words.items()
        }
        if _QUESTION.match(request):  # Its opening word is too common to be among the telling ones.
            shared = {name: score + ("quest" in words[name]) for name, score in shared.items()}
        names = sorted(shared, key=lambda name: -shared[name])[:MOST_EMBEDDED]
        cosines = similarities(request, [texts[name] for name in names], tell) or [0.0] * len(names)
        scores = {n: round(c + WORD_WEIGHT * shared[n], 3) for n, c in zip(names, cosines, strict=True)}
        found.append(dict(sorted(scores.items(), key=lambda scored: -scored[1])[:MOST_CHOICES]))
    return found


def rivals(scores: Mapping[str, float]) -> list[str]:
    """The best, and all that are too close to it to tell apart. The model chooses among them."""
    best = max(scores.values(), default=0)
    return [name for name, score in scores.items() if score >= best - MARGIN]

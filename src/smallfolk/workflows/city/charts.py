"""Wealth over time and the graph of relationships, as SVG."""

import math
from html import escape

from smallfolk.workflows.city.history import History
from smallfolk.workflows.city.wording import dollars

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 340, 70, 130, 16, 30
LABEL_HEIGHT = 15
MOST_LABELS = (HEIGHT - TOP - BOTTOM) // LABEL_HEIGHT


def colour(number: int) -> str:
    return f"hsl({(210 + number * 137.5) % 360:.0f} 60% 48%)"


def wealth(history: History) -> str:
    names, last = history.citizens, max(1, len(history.days))
    most = max(1, *(state.balances.get(name, 0) for state in history.states for name in names))
    unit: int = 10 ** max(0, len(str(most // 4)) - 1)
    step = unit * math.ceil(most / 4 / unit)

    def x(day: int) -> float:
        return round(LEFT + day / last * (WIDTH - LEFT - RIGHT), 1)

    def y(amount: int) -> float:
        return round(HEIGHT - BOTTOM - amount / (4 * step) * (HEIGHT - TOP - BOTTOM), 1)

    parts = [
        f'<path class="grid" d="M{LEFT} {y(amount)}H{x(last)}"/>'
        + _text(LEFT - 8, y(amount), dollars(amount), "end")
        for amount in range(0, 4 * step + 1, step)
    ]
    parts += [
        _text(x(day), HEIGHT - 12, f"Day {day}" if day else "Start", "middle")
        for day in range(0, last + 1, math.ceil(last / 8))
    ]
    # Labels go from the poorest up, each clear of the one below. In a crowd, only the richest get one.
    ranked, floor = sorted(enumerate(names), key=lambda pair: history.balances[pair[1]]), math.inf
    labelled = ranked if len(names) <= MOST_LABELS else ranked[-5:]
    for number, name in ranked:
        label = f"{name} {dollars(history.balances[name])}"
        points = " ".join(
            f"{x(state.day)},{y(state.balances[name])}" for state in history.states if name in state.balances
        )
        parts.append(
            f'<polyline points="{points}" stroke="{colour(number)}"><title>{escape(label)}</title></polyline>'
        )
        if (number, name) in labelled:
            above = len(labelled) - labelled.index((number, name)) - 1
            floor = max(min(y(history.balances[name]), floor - LABEL_HEIGHT), TOP + above * LABEL_HEIGHT)
            parts.append(_text(x(last) + 8, floor, label, "start", colour(number)))
    return _svg("Each citizen's money after each day", HEIGHT, parts)


def relationships(history: History) -> str:
    citizens = history.states[-1].citizens
    radius = 150 if len(citizens) <= 16 else 270
    angles = {name: 2 * math.pi * number / len(citizens) for number, name in enumerate(citizens)}

    def at(name: str, distance: float = radius) -> tuple[float, float]:
        across, down = distance * math.sin(angles[name]), -distance * math.cos(angles[name])
        return round(WIDTH / 2 + across, 1), round(radius + 60 + down, 1)

    parts = []
    for name, citizen in citizens.items():
        for other, feeling in citizen.feelings.items():
            if feeling and other in citizens:
                # Each draws the half of the line that is nearest to them, so unequal feelings show.
                (x1, y1), (x2, y2) = at(name), at(other)
                half = f"M{x1} {y1}L{(x1 + x2) / 2:.1f} {(y1 + y2) / 2:.1f}"
                line = f'd="{half}" stroke-width="{abs(feeling) * 1.4:.1f}"'
                title = escape(f"{name} feels {feeling:+} about {other}")
                parts.append(f'<path class="grid" d="M{x1} {y1}L{x2} {y2}"/>')
                parts.append(
                    f'<path class="{"warm" if feeling > 0 else "cold"}" {line}><title>{title}</title></path>'
                )
    for number, name in enumerate(citizens):
        (x, y), side = at(name), round(math.sin(angles[name]), 2)
        parts.append(f'<circle cx="{x}" cy="{y}" r="7" fill="{colour(number)}"/>')
        parts.append(
            _text(*at(name, radius + 18), name, "start" if side > 0 else "end" if side else "middle")
        )
    return _svg("How the citizens feel about each other", 2 * radius + 120, parts)


def _text(x: float, y: float, text: str, anchor: str, fill: str = "currentColor") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{fill}">{escape(text)}</text>'


def _svg(label: str, height: int, parts: list[str]) -> str:
    return (
        f'<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{escape(label)}">{"".join(parts)}</svg>'
    )

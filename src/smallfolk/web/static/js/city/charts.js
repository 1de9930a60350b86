// Wealth over the days, and who feels what for whom.
import { avatar, h, hue, svg } from "../dom.js";

const MOST_DRAWN = 10;
const [WIDTH, HEIGHT, LEFT, EDGE] = [320, 170, 44, 14];
export const dollars = (amount) => `$${amount.toLocaleString()}`;
const short = new Intl.NumberFormat("en", { notation: "compact" });

const chart = (title, note, ...parts) =>
  h("figure.card.chart", h("figcaption", h("h3", title), h("small", note)), parts);
const among = (all, which) => (all.length > MOST_DRAWN ? `The ${MOST_DRAWN} ${which} of ${all.length}` : "");

export function wealthChart(states, night) {
  const { citizens, balances } = states[night];
  const all = Object.keys(citizens).sort((a, b) => balances[b] - balances[a]);
  const names = all.slice(0, MOST_DRAWN);
  const held = (state, name) => state.balances[name] ?? 0;
  const most = Math.max(10, ...states.flatMap((state) => names.map((name) => held(state, name))));
  const unit = 10 ** Math.floor(Math.log10(most)) / 5;
  const top = Math.ceil(most / unit) * unit;
  const x = (day) => LEFT + ((WIDTH - LEFT - EDGE) * day) / Math.max(1, states.length - 1);
  const y = (amount) => EDGE + (HEIGHT - EDGE - 24) * (1 - amount / top);
  const every = Math.ceil(states.length / 6);
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Each citizen's money, day by day" },
    [0, top / 2, top].map((amount) => [
      svg("path.grid", { d: `M${LEFT} ${y(amount)}H${WIDTH - EDGE}` }),
      svg("text", { x: LEFT - 8, y: y(amount) + 4, "text-anchor": "end" }, `$${short.format(amount)}`),
    ]),
    states.map(
      (_, day) =>
        day % every === 0 &&
        svg(
          "text",
          { x: x(day), y: HEIGHT - 4, "text-anchor": day && day === states.length - 1 ? "end" : "middle" },
          day ? `Day ${day}` : "Start",
        ),
    ),
    names.map((name) =>
      svg(
        "g.series",
        { "--hue": hue(name) },
        svg("polyline", {
          points: states.map((state, day) => `${x(day)},${y(held(state, name))}`).join(" "),
        }),
        svg("circle", { cx: x(night), cy: y(balances[name]), r: 4 }),
      ),
    ),
  );
  const legend = names.map((name) =>
    h("li", { "--hue": hue(name) }, h("span.one-line", name), h("strong", dollars(balances[name]))),
  );
  return chart(
    "Wealth",
    among(all, "richest") || (night ? `After day ${night}` : "At the start"),
    picture,
    h("ul.legend", legend),
  );
}

export function feelingsChart({ citizens }) {
  const strength = (name) =>
    Object.values(citizens[name].feelings).reduce((sum, feeling) => sum + Math.abs(feeling), 0);
  const all = Object.keys(citizens);
  const names =
    all.length > MOST_DRAWN ? all.toSorted((a, b) => strength(b) - strength(a)).slice(0, MOST_DRAWN) : all;
  const cell = (name, other) => {
    const feeling = citizens[name].feelings[other] ?? 0;
    const text = name === other ? "" : feeling > 0 ? `+${feeling}` : feeling < 0 ? `−${-feeling}` : "·";
    return h(
      "td",
      { "--hue": feeling > 0 ? 160 : 25, "--strength": Math.abs(feeling) / 5, title: `${name} for ${other}` },
      text,
    );
  };
  return chart(
    "Relationships",
    among(all, "most stirred") || "How each row feels about each column",
    h(
      "table.feelings",
      h(
        "tr",
        h("td"),
        names.map((name) => h("th", { scope: "col" }, avatar(name), h("span.unseen", name))),
      ),
      names.map((name) =>
        h(
          "tr",
          h("th.one-line", { scope: "row" }, name),
          names.map((other) => cell(name, other)),
        ),
      ),
    ),
  );
}

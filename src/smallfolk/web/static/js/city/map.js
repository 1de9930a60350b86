// Places along a winding road, with the citizens walking between them.
import { fill, h, hue, svg } from "../dom.js";

const IN_ROW = 4; // Even, so that pairs stand together.
const ROOFS = [25, 250, 70, 330, 190];
const WATER = /river|lake|sea|pond|harbou?r|dock|beach/i;
const OPEN = /square|park|field|garden|forest|wood|green|orchard/i;

const tree = (x, y) => [
  svg("path.trunk", { d: `M${x} ${y}v12` }),
  svg("circle.leaves", { cx: x, cy: y - 3, r: 9 }),
];

function drawing(place, at) {
  const walls = (d) => svg("path.wall", { d });
  const roof = (d) => svg("path.roof", { d });
  const dark = (d) => svg("path.door", { d });
  let parts = [
    walls("M12 22h36v22H12z"),
    roof("M7 24l9-15h28l9 15z"),
    dark("M26 44V31h8v13zM16 28h6v6h-6zM38 28h6v6h-6z"),
  ];
  if (WATER.test(place)) {
    parts = [
      svg("ellipse.water", { cx: 30, cy: 32, rx: 28, ry: 12 }),
      svg("path.ripple", { d: "M14 30q4-4 8 0t8 0M30 36q4-4 8 0t8 0" }),
    ];
  } else if (OPEN.test(place)) parts = [tree(14, 30), tree(46, 30), tree(30, 22)];
  else if (/well|fountain/i.test(place))
    parts = [
      svg("path.trunk", { d: "M20 18v16M40 18v16" }),
      walls("M16 32h28v12H16z"),
      roof("M13 20l17-11 17 11z"),
    ];
  else if (/mill/i.test(place))
    parts = [
      walls("M19 44l5-28h12l5 28z"),
      roof("M22 17l8-9 8 9z"),
      dark("M27 44v-9h6v9z"),
      svg("path.trunk", { d: "M17 4l26 26M43 4L17 30" }),
    ];
  else if (/hall|church|school|temple/i.test(place))
    parts = [
      walls("M24 10h12v12H24z"),
      roof("M21 11l9-10 9 10z"),
      walls("M8 26h44v18H8z"),
      roof("M4 28l7-10h38l7 10z"),
      dark("M26 44V33h8v11zM13 32h6v6h-6zM41 32h6v6h-6z"),
    ];
  else if (/market|store|shop/i.test(place))
    parts = [
      walls("M11 22h38v22H11z"),
      roof(
        "M7 24l5-12h36l5 12a5.75 5 0 0 1-11.5 0 5.75 5 0 0 1-11.5 0 5.75 5 0 0 1-11.5 0A5.75 5 0 0 1 7 24z",
      ),
      dark("M16 33h16v7H16zM37 44V33h7v11z"),
    ];
  return svg(
    "svg",
    { viewBox: "0 0 60 46", "aria-hidden": "true", "--hue": ROOFS[at % ROOFS.length] },
    parts,
  );
}

const figure = () =>
  svg(
    "svg",
    { viewBox: "0 0 24 30", "aria-hidden": "true" },
    svg("path", { d: "M3 29v-5a9 9 0 0 1 18 0v5z" }),
    svg("circle", { cx: 12, cy: 8, r: 6 }),
  );

export class VillageMap {
  #ground = h("div.ground");
  #speech = h("p.map-speech", { hidden: true, "aria-hidden": "true" });
  #figures = new Map();
  #laidOut = "";
  element = h("div.map", { role: "group", "aria-label": "Map of the village" }, this.#ground, this.#speech);

  constructor(open) {
    this.open = open;
  }

  draw(places, moment) {
    const width = this.element.clientWidth || 360;
    const columns = width < 480 ? 3 : 4;
    const rows = Math.ceil(places.length / columns);
    const spot = (at) => {
      const [row, step] = [Math.floor(at / columns), at % columns];
      return [
        (100 * ((row % 2 ? columns - 1 - step : step) + 0.5)) / columns,
        (100 * (row + 0.72)) / (rows + 0.35),
      ];
    };
    if (this.#laidOut !== (this.#laidOut = `${columns} ${places}`)) this.#lay(places, spot, rows, columns);
    this.element.dataset.time = moment.time;

    const paired = [...new Set([...moment.pairs.flat(), ...Object.keys(moment.places)])];
    for (const [name, button] of this.#figures) button.hidden = !Object.hasOwn(moment.places, name);
    for (const [place, names] of Map.groupBy(paired, (name) => moment.places[name])) {
      const [x, y] = spot(places.indexOf(place));
      const crowded = names.length > 3 * IN_ROW;
      const across = Math.min(names.length, crowded ? Math.ceil(Math.sqrt(2 * names.length)) : IN_ROW);
      const gap = (100 * (crowded ? 20 : 43)) / width;
      const middle = Math.max((across * gap) / 2 + 1, Math.min(99 - (across * gap) / 2, x));
      const down = (at) => `${Math.floor(at / across) * (crowded ? 13 : 41)}px`;
      names.forEach((name, at) => {
        const position = {
          "--x": middle + gap * ((at % across) - (across - 1) / 2),
          "--y": y,
          "--down": down(at),
        };
        this.#place(name, place, position, crowded, name === moment.speaker);
        if (name === moment.speaker)
          this.#say(moment.text, { ...position, "--down": down(names.length - 1) });
      });
    }
    this.#speech.hidden = !moment.speaker;
  }

  #lay(places, spot, rows, columns) {
    this.element.style.setProperty("--rows", rows);
    this.element.style.setProperty("--columns", columns);
    const road = places.map((_, at) => {
      const [x, y] = spot(at);
      if (at === 0 || at % columns) return `${at ? "L" : "M"}${x} ${y}`;
      const bend = x + (x > 50 ? 46 : -46) / columns;
      return `C${bend} ${spot(at - 1)[1]} ${bend} ${y} ${x} ${y}`;
    });
    fill(
      this.#ground,
      svg(
        "svg.road",
        { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
        svg("path", { d: road.join("") }),
      ),
      places.map((place, at) =>
        h(
          "div.place",
          { "--x": spot(at)[0], "--y": spot(at)[1] },
          h("span.one-line", place.replace(/^the /i, "")),
          drawing(place, at),
        ),
      ),
    );
  }

  #place(name, place, position, crowded, speaking) {
    if (!this.#figures.has(name)) {
      const button = h(
        "button.citizen",
        { type: "button", "--hue": hue(name), onclick: () => this.open(name) },
        figure(),
        h("span.one-line", name),
      );
      this.#figures.set(name, this.element.appendChild(button));
    }
    const button = this.#figures.get(name);
    for (const [key, value] of Object.entries(position)) button.style.setProperty(key, value);
    button.ariaLabel = `${name}, at ${place}`;
    button.classList.toggle("crowded", crowded);
    button.classList.toggle("speaking", speaking);
  }

  #say(text, position) {
    fill(this.#speech, h("span", text));
    this.#speech.classList.toggle("below", position["--y"] < 68);
    for (const [key, value] of Object.entries(position)) this.#speech.style.setProperty(key, value);
  }
}

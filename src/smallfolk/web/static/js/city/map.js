// Places along a winding road, with the citizens walking between them.
import { fill, h, hue, svg } from "../dom.js";

// Each place has a plot of its own, with a yard below its picture.
// These are in pixels, and city.css draws a citizen at this size.
const FIGURE = { width: 39, height: 42 };
const [PLOT_HEIGHT, YARD_HEIGHT, ROAD] = [144, 2 * FIGURE.height, 72];
const ELBOW_ROOM = 1.3;
const ROOFS = [25, 250, 70, 330, 190];

const tree = (x, y) => [
  svg("path.trunk", { d: `M${x} ${y}v12` }),
  svg("circle.leaves", { cx: x, cy: y - 3, r: 9 }),
];

const walls = (d) => svg("path.wall", { d });
const roof = (d) => svg("path.roof", { d });
const dark = (d) => svg("path.door", { d });

const house = () => [
  walls("M12 22h36v22H12z"),
  roof("M7 24l9-15h28l9 15z"),
  dark("M26 44V31h8v13zM16 28h6v6h-6zM38 28h6v6h-6z"),
];
const hall = () => [
  walls("M24 10h12v12H24z"),
  roof("M21 11l9-10 9 10z"),
  walls("M8 26h44v18H8z"),
  roof("M4 28l7-10h38l7 10z"),
  dark("M26 44V33h8v11zM13 32h6v6h-6zM41 32h6v6h-6z"),
];
const stall = () => [
  walls("M11 22h38v22H11z"),
  roof("M7 24l5-12h36l5 12a5.75 5 0 0 1-11.5 0 5.75 5 0 0 1-11.5 0 5.75 5 0 0 1-11.5 0A5.75 5 0 0 1 7 24z"),
  dark("M16 33h16v7H16zM37 44V33h7v11z"),
];
// The pictures of the default world's places. Any other place is a house.
const PICTURES = new Map(
  Object.entries({
    "the river": () => [
      svg("ellipse.water", { cx: 30, cy: 32, rx: 28, ry: 12 }),
      svg("path.ripple", { d: "M14 30q4-4 8 0t8 0M30 36q4-4 8 0t8 0" }),
    ],
    "the square": () => [tree(14, 30), tree(46, 30), tree(30, 22)],
    "the well": () => [
      svg("path.trunk", { d: "M20 18v16M40 18v16" }),
      walls("M16 32h28v12H16z"),
      roof("M13 20l17-11 17 11z"),
    ],
    "the old mill": () => [
      walls("M19 44l5-28h12l5 28z"),
      roof("M22 17l8-9 8 9z"),
      dark("M27 44v-9h6v9z"),
      svg("path.trunk", { d: "M17 4l26 26M43 4L17 30" }),
    ],
    "the town hall": hall,
    "the school": hall,
    "the market": stall,
    "the store": stall,
  }),
);

function drawing(place, at) {
  const parts = (PICTURES.get(place) ?? house)();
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

/** How so many citizens stand in one yard: at full size if they fit, and else smaller. */
function formation(count, width) {
  for (let deep = 1; ; deep++) {
    const across = Math.ceil(count / deep);
    const scale = Math.min(1, YARD_HEIGHT / deep / FIGURE.height);
    // A single row needs room to spare, or its names would touch.
    if (across * FIGURE.width * scale * (deep > 1 ? 1 : ELBOW_ROOM) <= width)
      return { deep, across, scale, gap: Math.min(width / across, ELBOW_ROOM * FIGURE.width * scale) };
  }
}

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
    const plot = (place) => {
      const at = places.indexOf(place);
      const [row, step] = [Math.floor(at / columns), at % columns];
      return { row, column: row % 2 ? columns - 1 - step : step };
    };
    if (this.#laidOut !== (this.#laidOut = `${columns} ${places}`)) this.#lay(places, plot, rows, columns);
    this.element.dataset.time = moment.time;

    const inPairs = new Set([...moment.pairs.flat(), ...Object.keys(moment.places)]);
    const crowds = Map.groupBy(inPairs, (name) => moment.places[name]);
    for (const [name, button] of this.#figures) button.hidden = !inPairs.has(name);
    for (const [place, names] of crowds) {
      const { row, column } = plot(place);
      const { deep, across, scale, gap } = formation(names.length, width / columns);
      names.forEach((name, at) => {
        const button = this.#figure(name);
        const aside = gap * (Math.floor(at / deep) - (across - 1) / 2);
        const down = FIGURE.height * scale * (1 + (at % deep));
        setStyle(button, {
          "--x": column + 0.5 + (aside * columns) / width,
          "--y": row + 1 - (YARD_HEIGHT - down) / PLOT_HEIGHT,
          "--scale": scale,
          "--room": `${Math.max(gap / scale, across > 1 ? 0 : 2 * FIGURE.width)}px`,
        });
        button.ariaLabel = `${name}, at ${place}`;
        button.classList.toggle("crowded", scale < 1);
        button.classList.toggle("speaking", name === moment.speaker);
      });
    }
    const taken = [...crowds.keys()].map(plot);
    const room = moment.speaker && roomBeside(plot(moment.places[moment.speaker]), taken, rows, columns);
    this.#speech.hidden = !room;
    if (!room) return;
    fill(this.#speech, h("span", moment.text));
    this.#speech.dataset.side = room.side;
    setStyle(this.#speech, { "--x": room.column, "--y": room.row, "--hue": hue(moment.speaker) });
  }

  #lay(places, plot, rows, columns) {
    setStyle(this.element, { "--rows": rows, "--columns": columns, "--plot": `${PLOT_HEIGHT}px` });
    const road = places.map((place, at) => {
      const { row, column } = plot(place);
      const [x, y] = [column + 0.5, row + ROAD / PLOT_HEIGHT];
      if (at === 0 || at % columns) return `${at ? "L" : "M"}${x} ${y}`;
      const bend = x + (column ? 0.5 : -0.5);
      return `C${bend} ${y - 1} ${bend} ${y} ${x} ${y}`;
    });
    fill(
      this.#ground,
      svg(
        "svg.road",
        { viewBox: `0 0 ${columns} ${rows}`, preserveAspectRatio: "none", "aria-hidden": "true" },
        svg("path", { d: road.join("") }),
      ),
      places.map((place, at) =>
        h(
          "div.place",
          { "--x": plot(place).column, "--y": plot(place).row },
          h("span.one-line", place.replace(/^the /i, "")),
          drawing(place, at),
        ),
      ),
    );
  }

  #figure(name) {
    if (!this.#figures.has(name)) {
      const button = h(
        "button.citizen",
        { type: "button", title: name, "--hue": hue(name), onclick: () => this.open(name) },
        figure(),
        h("span.one-line", name),
      );
      this.#figures.set(name, this.element.appendChild(button));
    }
    return this.#figures.get(name);
  }
}

/** Two plots side by side, next to this one, on which nobody stands. Without them, the caption has the words. */
function roomBeside({ row, column }, taken, rows, columns) {
  const isFree = (room) =>
    room.row >= 0 &&
    room.row < rows &&
    room.column >= 0 &&
    room.column + 1 < columns &&
    !taken.some((plot) => plot.row === room.row && [0, 1].includes(plot.column - room.column));
  return [
    { side: "below", row: row + 1, column },
    { side: "below", row: row + 1, column: column - 1 },
    { side: "above", row: row - 1, column },
    { side: "above", row: row - 1, column: column - 1 },
    { side: "right", row, column: column + 1 },
    { side: "left", row, column: column - 2 },
  ].find(isFree);
}

function setStyle(element, values) {
  for (const [key, value] of Object.entries(values)) element.style.setProperty(key, value);
}

// Draws a scene's board, and turns clicks and keys on it into moves.

import { byId, svg } from "./dom.js";
import { chanceBadges, moveMarks } from "./overlay.js";

const UNIT = 100;
const LEAST_SPAN = 6.5 * UNIT; // keeps the stones of a tiny board to a sensible size
const CRAMPED = 36; // pixels between cells, below which a figure has no room for its "%"
const HEXAGON = [0, 1, 2, 3, 4, 5]
  .map((turn) => [Math.sin, Math.cos].map((part) => 54.5 * part((turn * Math.PI) / 3)))
  .join(" ");

const placed = ({ x, y }) => `translate(${x * UNIT} ${y * UNIT})`;

export class Board {
  #root = byId("board");
  #marks = svg("g", { class: "marks" });
  #chances = svg("g", { class: "chances" });
  #geometry = "";
  #cells = [];
  #elements = [];
  #targets = {}; // the cell of each legal action that has one
  #cursor = 0;
  #play;

  constructor(play) {
    this.#play = play;
    new ResizeObserver(() => this.#measure()).observe(this.#root);
  }

  show(view, isPersonsTurn) {
    const { scene, inks, targets } = view;
    this.#targets = targets;
    const geometry = JSON.stringify([scene.tile, scene.cells.map(({ x, y, name }) => [x, y, name])]);
    this.#cells = scene.cells.map((cell) => ({ ...cell, place: placed(cell) }));
    if (geometry !== this.#geometry) this.#build(view);
    this.#geometry = geometry;

    this.#root.style.setProperty("--due", scene.colours[scene.due - 1]?.fill ?? "transparent");
    const playable = new Set(isPersonsTurn ? Object.values(targets) : []);
    scene.cells.forEach((cell, number) => {
      const element = this.#elements[number];
      const colour = scene.colours[cell.colour - 1];
      element.classList.toggle("filled", Boolean(colour));
      element.classList.toggle("recent", cell.recent);
      element.classList.toggle("legal", playable.has(cell.name));
      element.style.setProperty("--stone", colour?.fill ?? "");
      element.style.setProperty("--on-stone", inks[cell.colour - 1] ?? "");
      element.setAttribute("aria-label", `${cell.name}, ${colour?.name ?? "empty"}`);
    });
    this.#showMarks(scene, inks);
  }

  showAnalysis(policy, best, played) {
    const cellOf = (action) => this.#targets[action];
    const byCell = Object.fromEntries(Object.entries(policy).map(([action, share]) => [cellOf(action), share]));
    this.#chances.replaceChildren(
      ...chanceBadges(this.#cells, byCell),
      ...moveMarks(this.#cells, best.map(cellOf), cellOf(played)),
    );
  }

  /** The element of the cell with this name, or else that of the cursor. */
  cell(name) {
    return this.#elements[this.#cells.findIndex((cell) => cell.name === name)] ?? this.#elements[this.#cursor];
  }

  /** Enters the board, or goes to the nearest cell in a direction. */
  moveCursor(right, down) {
    const from = this.#cells[this.#cursor];
    let [best, least] = [this.#cursor, Infinity];
    if (this.#root.contains(document.activeElement)) {
      this.#cells.forEach(({ x, y }, number) => {
        const ahead = (x - from.x) * right + (y - from.y) * down;
        const aside = (x - from.x) * down + (y - from.y) * right;
        // Where two cells are equally near, up and down undo each other and keep to a column.
        const lean = Math.round(Math.min(y, from.y) / Math.abs(y - from.y || 1)) % 2 ? 1 : -1;
        const cost = ahead + (right ? 3 : 1) * Math.abs(aside) + 0.01 * lean * Math.sign(aside);
        if (ahead > 0.1 && cost < least) [best, least] = [number, cost];
      });
    }
    this.#setCursor(best);
    this.#elements[best].focus();
  }

  /** Where stones drop, any cell of a column will do. An illegal cell is sent, to be explained. */
  #actionAt({ name, x }) {
    const actions = Object.keys(this.#targets);
    const columnOf = (action) => this.#cells.find((cell) => cell.name === this.#targets[action]).x;
    const dropped = actions.filter((action) => action !== this.#targets[action] && columnOf(action) === x);
    return actions.find((action) => this.#targets[action] === name) ?? (dropped.length === 1 ? dropped[0] : name);
  }

  #setCursor(number) {
    this.#elements[this.#cursor]?.setAttribute("tabindex", -1);
    this.#elements[number].setAttribute("tabindex", 0);
    this.#cursor = number;
  }

  #build({ scene, pointers, bounds: { left, top, width, height } }) {
    const spare = Math.max(0, LEAST_SPAN - Math.max(width, height) * UNIT);
    const corner = [left, top].map((edge) => edge * UNIT - spare / 2);
    const size = [width, height].map((length) => length * UNIT + spare);
    this.#root.setAttribute("viewBox", [...corner, ...size].join(" "));
    byId("frame").style.setProperty("--aspect", size[0] / size[1]);
    this.#elements = scene.cells.map((cell, number) => this.#makeCell(scene.tile, cell, number));
    const coordinates = svg(
      "g",
      { class: "coordinates", "aria-hidden": true },
      ...scene.labels.map((label) => svg("text", { transform: placed(label) }, label.text)),
      svg("path", { d: pointers.map((ends) => `M${ends.flat().map((n) => n * UNIT)}`).join("") }),
    );
    this.#root.replaceChildren(coordinates, ...this.#elements, this.#marks, this.#chances);
    this.#setCursor(Math.floor(scene.cells.length / 2));
    this.#measure();
  }

  /** Tells the style sheet the board's scale, so that text stays large enough to read. */
  #measure() {
    const scale = this.#root.getScreenCTM().a;
    this.#root.style.setProperty("--pixel", `${1 / scale}px`);
    this.#root.classList.toggle("cramped", scale * UNIT < CRAMPED);
  }

  #makeCell(tile, cell, number) {
    const element = svg(
      "g",
      { class: "cell", transform: placed(cell), role: "button", tabindex: -1, "data-name": cell.name },
      svg("title", {}, cell.name),
      tile === "circle"
        ? svg("circle", { class: "tile", r: 46 })
        : svg("polygon", { class: "tile", points: HEXAGON }),
      svg("circle", { class: "ring", r: 44 }),
      svg("circle", { class: "stone", r: 38 }),
      svg("path", { class: "cross", d: "M-14-14 14 14M14-14-14 14" }),
      svg("circle", { class: "hint", r: 7 }),
      svg("circle", { class: "target", r: 25 }),
    );
    // A double click or a held key is one step. A second might be the next person's.
    element.addEventListener("click", (event) => {
      const isRepeat = event.detail > 1 && number === this.#cursor; // quick taps nearby count up too
      this.#setCursor(number);
      if (!isRepeat) this.#play(this.#actionAt(cell));
    });
    element.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      if (!event.repeat) this.#play(this.#actionAt(cell));
    });
    return element;
  }

  #showMarks(scene, inks) {
    const bars = [];
    const lines = [];
    for (const mark of scene.marks) {
      const [hub, ...others] = mark.cells.map((n) => [scene.cells[n].x * UNIT, scene.cells[n].y * UNIT]);
      const d = others.map((other) => `M${hub} ${other}`).join("");
      const ink = inks[mark.colour - 1];
      bars.push(svg("path", { d, stroke: scene.colours[mark.colour - 1].fill, "stroke-width": 22 }));
      lines.push(svg("path", { d, stroke: ink, "stroke-width": 4 }));
      lines.push(svg("circle", { cx: hub[0], cy: hub[1], r: 14, fill: ink }));
    }
    this.#marks.replaceChildren(...bars, ...lines);
  }
}

// What is drawn over the board's cells: an analyst's figures, its best move, and the move played.

import { percent, svg } from "./dom.js";

const LEAST_CHANCE = 0.005;

/** One badge for each likely cell. `policy` maps the names of actions to their probabilities. */
export function chanceBadges(cells, policy) {
  const most = Math.max(...Object.values(policy));
  return cells.filter(({ name }) => policy[name] >= LEAST_CHANCE).map((cell) => {
    const weight = policy[cell.name] / most;
    const isStrong = weight > 0.5;
    const figure = String(Math.round(100 * policy[cell.name]));
    const badge = svg(
      "g",
      { transform: cell.place, class: isStrong ? "strong" : "" },
      svg("circle"),
      svg("text", {}, figure, svg("tspan", {}, "%")),
    );
    // The middle tones are skipped, since neither dark nor light text can be read on them.
    badge.style.setProperty("--weight", percent(isStrong ? 0.5 + weight / 2 : 0.8 * weight));
    badge.style.setProperty("--radius", `${cell.colour ? 29 : 29 + 8 * weight}px`);
    return badge;
  });
}

/** The best cells get a ring and the one played a square, so that one cell can wear both. */
export function moveMarks(cells, best, played) {
  const at = ({ place, name }, kind) => ({ class: kind, transform: place, "data-cell": name });
  const rings = cells.filter(({ name }) => best.includes(name));
  const squares = cells.filter(({ name }) => name === played);
  return [
    ...rings.map((cell) => svg("circle", { ...at(cell, "best"), r: 47 })),
    ...squares.map((cell) => svg("rect", { ...at(cell, "played"), x: -46, y: -46, width: 92, height: 92, rx: 8 })),
  ];
}

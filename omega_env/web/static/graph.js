// Each player's chance of winning as a band, over the whole game, with the costliest turns as dots.

import { byId, chip, html, setPresent, svg } from "./dom.js";

const graph = byId("graph");
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export function connectGraph(match) {
  graph.addEventListener("click", (event) => {
    const { left, width } = graph.getBoundingClientRect();
    const step = Math.round(((event.clientX - left) / width) * match.line.moves.length);
    match.goTo(() => Number(event.target.dataset.step ?? step));
  });
}

export function showGraph(match, { steps, costliest, colours }) {
  setPresent(byId("chart"), steps.length);
  if (!steps.length) return;
  const across = (step) => (100 * step) / match.line.moves.length;
  const known = steps.flatMap(({ number, before, after }) => [[across(number - 1), before], [across(number), after]]);
  // A band keeps the colour that its player ends with, whichever side of a swap is on show.
  const fills = colours.map((colour) => match.view.scene.colours[colour - 1].fill);
  // Each band reaches down to the floor, and the next player's covers its lower part.
  const bands = fills.map((fill, player) => {
    const edge = known.map(([x, shares]) => [x, 100 * sum(shares.slice(0, player))]);
    return svg("polygon", { points: [...edge, [edge.at(-1)[0], 100], [edge[0][0], 100]].join(" "), fill });
  });
  // A dot is a line of no length, since the graph's stretching would make an ellipse of a circle.
  const dots = costliest.map((number, rank) => {
    const { player, before } = steps[number - 1];
    const d = `M${across(number - 1)} ${100 * sum(before.slice(0, Math.max(player, 1)))}h0`;
    return svg("path", { class: "costly", d, "stroke-width": 14 - 2 * rank, "data-step": number - 1 });
  });
  const now = across(match.step);
  graph.replaceChildren(
    ...bands,
    svg("line", { class: "half", x1: 0, y1: 50, x2: 100, y2: 50 }),
    svg("line", { class: "now", x1: now, y1: 0, x2: now, y2: 100 }),
    ...dots,
  );
  byId("legend").replaceChildren(...match.titles.map((title, player) => html("span", {}, chip(fills[player]), title)));
}

// The line above the board: the die, the stone that is due, and whose turn it is.

import { byId, capitalised, html, percent, setText, setVisible, svg } from "./dom.js";
import { openingOf } from "./line.js";
import { distinct } from "./names.js";

const MOST_PIPS = 7;
const PIP_PAIRS = [[2, 7, -7], [4, 7, 7], [6, 7, 0]]; // the lowest face with each opposite pair

export function showTurn(match) {
  const { scene, legal, extra_actions: extraActions } = match.view;
  setText(byId("status"), match.view.task);
  setText(byId("note"), activity(match));
  setText(byId("remark"), scene.remark);
  setVisible(byId("due"), scene.due);
  byId("due").style.background = scene.colours[scene.due - 1]?.fill ?? "";
  showDie(scene.die);

  const offered = extraActions.filter((action) => legal.includes(action));
  byId("extra-actions").replaceChildren(...offered.map((action) => {
    const button = html("button", { class: "primary", "data-name": action }, capitalised(action));
    button.disabled = !match.isPersonsTurn;
    button.addEventListener("click", () => match.play(action));
    return button;
  }));
}

export function showExtraChances(policy) {
  for (const button of byId("extra-actions").children) {
    const { name } = button.dataset;
    setText(button, capitalised(name) + (name in policy ? ` ${percent(policy[name])}` : ""));
  }
}

function activity(match) {
  if (match.isOver) return gameOver(match);
  if (match.step < openingOf(match.line)) return `Next: ${match.nextMove}, a random opening move.`;
  if (match.nextMove) return `Next: ${match.nextMove}, by ${match.titles[match.view.player]}.`;
  if (match.isRecord) return "The record ends here.";
  const { player } = match.view;
  const isShared = match.names.some((_, other) => other !== player && match.isPerson(other));
  if (match.isPersonsTurn) return isShared ? `Your move, ${distinct(match.names)[player]}.` : "Your move.";
  return match.paused ? "Paused." : `${match.titleOf(match.names[player])} is thinking…`;
}

/** The status gives the winner's colour, and this the name. */
function gameOver({ titles, view: { winner } }) {
  return winner === null ? "Game over." : `Game over: ${titles[winner]} won.`;
}

function showDie(face) {
  const pips = PIP_PAIRS.filter(([lowest]) => face >= lowest).flatMap(([, x, y]) => [[x, y], [-x, -y]]);
  if (face % 2) pips.push([0, 0]);
  const die = byId("die");
  setVisible(die, face);
  die.setAttribute("aria-label", `Die showing ${face}`);
  die.replaceChildren(
    svg("rect", { x: -14, y: -14, width: 28, height: 28, rx: 6 }),
    ...(face > MOST_PIPS ? [svg("text", {}, face)] : pips.map(([cx, cy]) => svg("circle", { cx, cy, r: 2.6 }))),
  );
}

// The line above the board: the die, the stone that is due, and whose turn it is.

import { byId, capitalised, html, percent, setText, setVisible, svg } from "./dom.js";
import { openingOf } from "./line.js";

const MOST_BUTTONS = 12; // of more extra actions than this, only the legal ones are shown
const MOST_PIPS = 7;
const PIP_PAIRS = [[2, 7, -7], [4, 7, 7], [6, 7, 0]]; // the lowest face with each opposite pair

export function showTurn(match) {
  const { scene } = match.view;
  setText(byId("status"), match.view.task);
  setText(byId("note"), activity(match));
  setText(byId("remark"), scene.remark);
  setVisible(byId("due"), scene.due);
  byId("due").style.background = scene.colours[scene.due - 1]?.fill ?? "";
  showDie(scene.die);
  showExtraActions(match);
}

/** One alone, such as a swap, comes when it is legal. Several, such as columns, keep their places. */
function showExtraActions(match) {
  const [row, { legal, extra_actions: actions }] = [byId("extra-actions"), match.view];
  if ([...row.children].map(({ dataset }) => dataset.name).join() !== actions.join()) {
    row.replaceChildren(...actions.map((action) => {
      const button = html("button", { class: "primary", "data-name": action, title: action }, labelOf(action, actions));
      button.addEventListener("click", ({ detail }) => detail <= 1 && match.play(action));
      return button;
    }));
  }
  row.classList.toggle("several", actions.length > 1);
  row.classList.toggle("many", actions.length > MOST_BUTTONS);
  for (const button of row.children) {
    const isLegal = legal.includes(button.dataset.name);
    setVisible(button, isLegal || (actions.length > 1 && actions.length <= MOST_BUTTONS));
    button.disabled = !isLegal || !match.isPersonsTurn;
  }
}

/** Names that differ only by a number, as "column1" to "column7", go by that number. */
function labelOf(action, actions) {
  const stem = (name) => name.replace(/\d+$/, "");
  const isNumbered = actions.length > 1 && actions.every((other) => stem(other) === stem(action));
  return (isNumbered && action.slice(stem(action).length)) || capitalised(action);
}

/** An action that fills a cell has its figure on the board instead. */
export function showExtraChances(policy, { targets, extra_actions: actions }) {
  for (const button of byId("extra-actions").children) {
    const { name } = button.dataset;
    setText(button, labelOf(name, actions) + (name in policy && !(name in targets) ? ` ${percent(policy[name])}` : ""));
  }
}

function activity(match) {
  if (match.isOver) return gameOver(match);
  if (match.step < openingOf(match.line)) return `Next: ${match.nextMove}, a random opening move.`;
  if (match.nextMove) return `Next: ${match.nextMove}, by ${match.authors[match.step]?.title ?? match.titles[match.view.player]}.`;
  if (match.isRecord) return "The record ends here.";
  const { player } = match.view;
  const isShared = match.names.some((_, other) => other !== player && match.isPerson(other));
  if (match.isPersonsTurn) return isShared ? `Your move, ${match.seated[player]}.` : "Your move.";
  return match.paused ? "Paused." : `${match.seated[player]} is thinking…`;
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

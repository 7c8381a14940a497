// From one game to another: a rematch, a level up or down, or back to an earlier game.

import { byId, html, setText, setVisible } from "./dom.js";
import { levelOf } from "./names.js";

const choice = byId("earlier-games");
const FIRST_LEVEL = 1; // one above random play
let listed = null;

export function connectGames(match) {
  for (const button of byId("ending").children) {
    button.addEventListener("click", () => match.rematch(button.value || null));
  }
  byId("restore").addEventListener("click", ({ detail }) => detail <= 1 && match.restore(match.earlier[0]));
  choice.addEventListener("change", () => {
    match.restore(listed[choice.selectedIndex - 1]);
    choice.selectedIndex = 0;
  });
}

export function showGames(match) {
  showEnding(match);
  const isJustReplaced = match.isRecord ? match.step === 0 : match.hasPeople && match.lastStepByPerson < 0;
  setVisible(byId("restore"), match.earlier.length && isJustReplaced && !match.line.origin && !match.canRedo);
  setVisible(byId("earlier"), match.earlier.length);
  if (listed === match.earlier) return;
  listed = match.earlier;
  choice.replaceChildren(
    html("option", { value: "", hidden: "" }, "Bring one back"),
    ...listed.map(({ label, line: { moves } }) => new Option(`${label}: ${moves.length} steps, to ${moves.at(-1)}`)),
  );
}

function showEnding(match) {
  setVisible(byId("ending"), match.isLive && match.isOver);
  const { levels } = match.view;
  const level = levelOf(match.names.find((_, player) => !match.isPerson(player)), levels);
  const offer = (id, text, other) => {
    setVisible(byId(id), match.hasPeople && match.hasAgents && other);
    setText(byId(id), text);
    byId(id).value = other?.agent ?? "";
  };
  // An agent that is no level has no neighbours, so the way down leads to a newcomer's level.
  if (level < 0) offer("level-down", `Try level ${FIRST_LEVEL + 1}`, levels[FIRST_LEVEL]);
  else offer("level-down", "Level down", levels[level - 1]);
  offer("level-up", "Level up", level < 0 ? null : levels[level + 1]);
}

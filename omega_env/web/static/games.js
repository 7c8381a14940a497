// From one game to another: a rematch, a level up or down, or back to an earlier game.

import { byId, html, setPresent, setText, setVisible } from "./dom.js";
import { countSteps, levelOf } from "./names.js";

const FIRST_LEVEL = 1; // one above random play
let listed = null;

export function connectGames(match) {
  byId("rematch").addEventListener("click", () => match.rematch(match.choices));
  byId("level-down").addEventListener("click", () => match.rematch(shifted(match, -1).choices));
  byId("level-up").addEventListener("click", () => match.rematch(shifted(match, 1).choices));
  byId("origin").addEventListener("click", () => match.backToOrigin());
  byId("restore").addEventListener("click", () => match.restore(match.earlier[0]));
}

export function showGames(match) {
  const isEnded = match.isLive && match.isOver;
  setPresent(byId("rematch"), isEnded);
  for (const [id, direction] of [["level-down", -1], ["level-up", 1]]) {
    const { text, choices } = shifted(match, direction);
    setText(byId(id), text);
    setPresent(byId(id), isEnded && match.hasPeople && choices);
  }
  // These two share one place.
  const isJustReplaced = match.isFresh && match.isUnplayed && !(match.isRecord && match.step);
  setVisible(byId("origin"), match.origin);
  setVisible(byId("restore"), !match.origin);
  setPresent(byId("restore"), match.earlier.length && isJustReplaced);

  setVisible(byId("earlier"), match.earlier.length);
  if (listed === match.earlier) return;
  listed = match.earlier;
  byId("earlier-games").replaceChildren(...listed.map((state) => makeEntry(match, state)));
}

/** Each agent goes to the next level in `direction`, if there is one. Without any, no `choices`. */
function shifted(match, direction) {
  const { levels, places } = match.view;
  const last = levels.length - 1;
  const known = match.names.map((name) => (levelOf(name, levels) < 0 ? places[name] : levelOf(name, levels)));
  if (match.hasAgents && known.every((place) => place === undefined)) {
    // Nobody knows where these agents stand, so the ways lead to the ends of the ladder.
    const level = direction > 0 ? last : Math.min(FIRST_LEVEL, last);
    const choices = match.choices.map((choice, player) => (match.isPerson(player) ? choice : level));
    return { text: `Try level ${level + 1}`, choices };
  }
  const next = known.map((place) => (direction > 0 ? Math.floor(place) + 1 : Math.ceil(place) - 1));
  const exists = (level) => level >= 0 && level <= last;
  const choices = next.some(exists) && match.choices.map((choice, player) => (exists(next[player]) ? next[player] : choice));
  return { text: direction > 0 ? "Level up" : "Level down", choices };
}

function makeEntry(match, state) {
  const { label, board, line: { moves, result, origin }, leftAt = Date.now() } = state;
  const time = new Date(leftAt).toLocaleString([], { weekday: "short", hour: "numeric", minute: "2-digit" });
  const length = countSteps(moves) + (moves.length ? `, to ${moves.at(-1)}` : "");
  const facts = [result, length, origin && `new from step ${origin.step + 1}`, time].filter(Boolean);
  const button = html("button", {}, html("b", {}, label), html("span", {}, board ?? ""), html("span", {}, facts.join(" · ")));
  button.addEventListener("click", () => {
    match.restore(state);
    window.scrollTo(0, 0);
  });
  return html("li", {}, button);
}

// The players: colour, who sits there, score and chance of winning.

import { byId, capitalised, chip, html, percent, setText, setVisible } from "./dom.js";
import { distinct } from "./names.js";

const list = byId("players");
let offered = ""; // what the seats' menus were made for

export function showPlayers(match, menu) {
  const { scene, levels, player: mover, winner } = match.view;
  // Rows are kept, since remaking one would close its menu whenever an agent moves.
  const wanted = JSON.stringify([scene.scores.length, levels]);
  if (offered !== wanted) list.replaceChildren(...scene.scores.map((_, player) => makeRow(player, match, menu)));
  offered = wanted;

  const [names, summaries] = [distinct(match.names), []];
  for (const { player, colour, text } of scene.scores) {
    const row = list.children[player];
    const [stone, title, choice, recorded, score] = row.children;
    const { name, fill } = scene.colours[colour - 1];
    const [, working, total] = text.match(/^(.*(?:= |, ))?(.*)$/);
    row.classList.toggle("to-move", player === mover);
    row.classList.toggle("winner", player === winner);
    stone.style.background = fill;
    setText(title.firstChild, capitalised(name));
    setVisible(choice, !match.isRecord);
    setVisible(recorded, match.isRecord);
    setText(choice.options[0], match.isPerson(player) ? names[player] : menu.human);
    if (!match.isRecord && choice.value !== match.names[player]) choice.value = match.names[player];
    recorded.textContent = recorded.title = match.isRecord ? names[player] : "";
    score.replaceChildren(working ?? "", html("b", {}, total));
    summaries[player] = html("span", {}, chip(fill), html("span", {}, match.titles[player]), html("b", {}, total));
  }
  byId("scores").replaceChildren(...summaries);
}

export function showShares(shares) {
  list.querySelectorAll(".share").forEach((element, player) => {
    setText(element, shares ? percent(shares[player]) : "");
  });
}

export const agentOptions = (menu) => menu.agents.map((name) => new Option(`${name} – ${menu.descriptions[name]}`, name));

function makeRow(player, match, menu) {
  const isRated = match.view.levels[0].rating !== null;
  const levels = match.view.levels.map(({ agent, rating }, level) =>
    new Option(`Level ${level + 1}${isRated ? ` (${rating})` : ""}`, agent));
  const choice = html(
    "select",
    { "aria-label": `Seat ${player + 1}` },
    new Option(menu.human, menu.human),
    html("optgroup", { label: `Levels${isRated ? " (ratings)" : ""}, from easy to hard` }, ...levels),
    html("optgroup", { label: "Agents by name" }, ...agentOptions(menu)),
  );
  choice.addEventListener("change", () => match.seat(player, choice.value));
  return html(
    "li",
    {},
    chip(),
    html("span", {}, html("b"), html("span", { class: "share", title: "Chance of winning" })),
    choice,
    html("span", { class: "recorded-name" }),
    html("span", { class: "score" }),
  );
}

// The players: colour, who sits there, score and chance of winning.

import { byId, capitalised, chip, html, percent, setText, setVisible } from "./dom.js";

const list = byId("players");
let offered = ""; // what the seats' menus were made for

export function showPlayers(match, menu) {
  const { scene, levels, agents, player: mover, winner } = match.view;
  // Rows are kept, since remaking one would close its menu whenever an agent moves.
  const wanted = JSON.stringify([scene.scores.length, levels, agents]);
  if (offered !== wanted) list.replaceChildren(...scene.scores.map((_, player) => makeRow(player, match, menu)));
  offered = wanted;

  const [names, summaries] = [match.seated, []];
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
    if (!match.isRecord) select(choice, match.choices[player], match.names[player], levels);
    recorded.textContent = recorded.title = match.isRecord ? names[player] : "";
    score.replaceChildren(working ?? "", html("b", {}, total));
    summaries[player] = html("span", {}, chip(fill), html("span", {}, names[player]), html("i", {}, working ?? ""), html("b", {}, total));
  }
  byId("scores").replaceChildren(...summaries);
}

export function showShares(shares) {
  list.querySelectorAll(".share").forEach((element, player) => {
    setText(element, shares ? percent(shares[player]) : "");
  });
}

/** An agent may be in the menu twice, as a level and by its name. */
function select(menu, choice, name, levels) {
  const named = [...menu.options].findLastIndex(({ value }) => value === name);
  const index = typeof choice === "number" ? 1 + Math.min(choice, levels.length - 1) : named;
  if (menu.selectedIndex !== index) menu.selectedIndex = index;
}

export const agentOptions = (names, menu) => names.map((name) => new Option(`${name} – ${menu.descriptions[name]}`, name));

function makeRow(player, match, menu) {
  const isRated = match.view.levels[0].rating !== null;
  const levels = match.view.levels.map(({ agent, rating }, level) =>
    new Option(`Level ${level + 1}${isRated ? ` (${rating})` : ""}`, agent));
  const choice = html(
    "select",
    { "aria-label": `Seat ${player + 1}` },
    new Option(menu.human, menu.human),
    html("optgroup", { label: `Levels${isRated ? " (ratings)" : ""}, from easy to hard` }, ...levels),
    html("optgroup", { label: "Agents by name" }, ...agentOptions(match.view.agents, menu)),
  );
  choice.addEventListener("change", () => {
    const level = levels.indexOf(choice.selectedOptions[0]);
    match.seat(player, level < 0 ? choice.value : level);
  });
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

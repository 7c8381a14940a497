// The list of players: colour, who sits there, score and chance of winning.

import { byId, capitalised, html, percent, setText, setVisible } from "./dom.js";

const list = byId("players");

export function showPlayers(match, menu) {
  const { scene, player: mover, winner } = match.view;
  // Rows are kept, since remaking one would close its menu whenever an agent moves.
  if (list.children.length !== scene.scores.length) {
    list.replaceChildren(...scene.scores.map((_, player) => makeRow(player, match, menu)));
  }
  for (const { player, colour, text } of scene.scores) {
    const row = list.children[player];
    const [chip, title, choice, recorded, score] = row.children;
    const { name, fill } = scene.colours[colour - 1];
    row.classList.toggle("to-move", player === mover);
    row.classList.toggle("winner", player === winner);
    chip.style.background = fill;
    setText(title.firstChild, capitalised(name));
    setVisible(choice, !match.isRecord);
    setVisible(recorded, match.isRecord);
    if (!match.isRecord && choice.value !== match.names[player]) choice.value = match.names[player];
    recorded.textContent = recorded.title = match.isRecord ? match.names[player] : "";
    const [, working, total] = text.match(/^(.*(?:= |, ))?(.*)$/);
    score.replaceChildren(working ?? "", html("b", {}, total));
  }
}

export function showShares(shares) {
  list.querySelectorAll(".share").forEach((element, player) => {
    setText(element, shares ? percent(shares[player]) : "");
  });
}

function makeRow(player, match, menu) {
  const choice = html(
    "select",
    { "aria-label": `Seat ${player + 1}` },
    ...[menu.human, ...menu.agents].map((name) => new Option(name, name)),
  );
  choice.addEventListener("change", () => match.seat(player, choice.value));
  return html(
    "li",
    {},
    html("span", { class: "chip" }),
    html("span", {}, html("b"), html("span", { class: "share", title: "Chance of winning" })),
    choice,
    html("span", { class: "recorded-name" }),
    html("span", { class: "score" }),
  );
}

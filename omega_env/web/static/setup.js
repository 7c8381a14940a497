// The form that starts a new game. Its fields come from the server's menu.

import { byId, capitalised, html } from "./dom.js";

export function connectSetup(match, menu) {
  const games = html("select", {}, ...menu.games.map(({ name, title }) => new Option(title, name)));
  const gameField = field("game", games);
  const chosenGame = () => menu.games[games.selectedIndex];
  let choices = [];

  function showOptions() {
    const { options } = chosenGame();
    choices = options.map(({ values, chosen }) =>
      html("select", {}, ...values.map((value) => new Option(describe(value), "", false, value === chosen))),
    );
    while (gameField.nextSibling) gameField.nextSibling.remove();
    gameField.after(...options.map(({ name }, index) => field(name, choices[index])));
  }

  byId("fields").append(gameField);
  games.value = menu.start.game;
  games.addEventListener("change", showOptions);
  showOptions();

  byId("setup").addEventListener("submit", async (event) => {
    event.preventDefault();
    const { name: game, options } = chosenGame();
    const picked = options.map(({ name, values }, index) => [name, values[choices[index].selectedIndex]]);
    const line = { game, options: Object.fromEntries(picked), moves: [], rolls: [] };
    if (await match.load(line)) window.scrollTo(0, 0);
  });
}

function field(name, select) {
  const title = capitalised(name.replaceAll("_", " "));
  select.setAttribute("aria-label", title);
  return html("label", {}, title, select);
}

function describe(value) {
  if (value === null) return "default";
  if (typeof value === "boolean") return value ? "on" : "off";
  return String(value).includes("\n") ? "as given" : String(value);
}

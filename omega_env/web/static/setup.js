// The form that starts a new game. Its fields come from the server's menu.

import { byId, capitalised, html } from "./dom.js";
import { newLine } from "./line.js";

export function connectSetup(match, menu, memory) {
  const games = html("select", {}, ...menu.games.map(({ name, title }) => new Option(title, name)));
  const gameField = field("game", games);
  const chosenGame = () => menu.games[games.selectedIndex];
  const kept = memory.recall("setup");
  let selects = [];
  let picks = []; // a value for each of the chosen game's options

  function showGame(wanted) {
    const { options } = chosenGame();
    selects = options.map(() => html("select"));
    while (gameField.nextSibling) gameField.nextSibling.remove();
    gameField.after(...options.map(({ name }, index) => field(name, selects[index])));
    showValues(wanted ?? options.map(({ chosen }) => chosen));
  }

  /** Each field offers only the values that go with those before it. */
  function showValues(wanted) {
    let { options, combinations } = chosenGame();
    picks = options.map(({ chosen }, index) => {
      const values = [...new Set(combinations.map((combination) => combination[index]))];
      const pick = [wanted[index], chosen, ...values].find((value) => values.includes(value));
      combinations = combinations.filter((combination) => combination[index] === pick);
      selects[index].replaceChildren(
        ...values.map((value) => new Option(describe(value), JSON.stringify(value), false, value === pick)),
      );
      return pick;
    });
    memory.keep("setup", { game: games.value, picks });
  }

  byId("fields").append(gameField);
  const isKept = menu.games.some(({ name }) => name === kept?.game);
  games.value = isKept ? kept.game : menu.start.game;
  showGame(isKept ? kept.picks : null);

  byId("fields").addEventListener("change", ({ target }) => {
    if (target === games) showGame();
    else showValues(selects.map(({ value }) => JSON.parse(value)));
  });
  byId("setup").addEventListener("submit", async (event) => {
    event.preventDefault();
    const { name: game, options } = chosenGame();
    const picked = options.map(({ name }, index) => [name, picks[index]]);
    if (await match.load(newLine(game, Object.fromEntries(picked)))) window.scrollTo(0, 0);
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

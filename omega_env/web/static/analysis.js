// The analysis card: the choice of analyst, its verdict on the step shown, and the costliest moves.

import { byId, html, percent, setText, setVisible } from "./dom.js";
import { agentOptions } from "./players.js";

export function connectAnalysis(match, analyst, menu, memory) {
  const [toggle, choice] = [byId("analyse"), byId("analyst")];
  choice.append(...agentOptions(menu));
  let chosen = memory.recall("analyst"); // until there is a choice, each game's default serves
  toggle.checked = memory.recall("analyse") ?? false;

  function consult() {
    const name = chosen ?? match.view?.default_analyst;
    const agent = toggle.checked && match.view ? name : null;
    if (choice.value !== name) choice.value = name;
    if (agent !== analyst.agent) analyst.consult(agent);
  }

  function choose() {
    memory.keep("analyst", chosen);
    memory.keep("analyse", toggle.checked);
    consult();
  }

  let visited = null; // the number of the costly step that was last asked for

  function showStep(number) {
    visited = number;
    match.goTo(() => number - 1);
    byId("game").scrollIntoView({ block: "nearest" });
  }

  match.addEventListener("change", consult);
  match.addEventListener("change", () => { if (!analyst.costliest.length) visited = null; });
  toggle.addEventListener("change", choose);
  choice.addEventListener("change", () => {
    [chosen, toggle.checked] = [choice.value, true];
    choose();
  });
  byId("next-mistake").addEventListener("click", () => {
    const numbers = analyst.costliest.map(({ number }) => number);
    showStep(numbers[(numbers.indexOf(visited) + 1) % numbers.length]);
  });
  byId("costliest").addEventListener("click", ({ target }) => {
    const number = target.closest("button")?.value;
    if (number) showStep(Number(number));
  });
}

export function showAnalysis(match, analyst) {
  const { costliest, nextStep: step } = analyst;
  const mover = ({ player, colour }) => `${match.titles[player]} (${colour})`;
  const verdict = step ? `Step ${step.number}: ${mover(step)} ${step.verdict}.` : advice(analyst);
  setText(byId("verdict"), verdict);
  byId("verdict").classList.toggle("mistake", Boolean(step?.mistake));
  setVisible(byId("verdict"), analyst.agent && !analyst.failure);
  setText(byId("analysis-note"), note(match, analyst));
  setVisible(byId("next-mistake"), costliest.length);

  // Rows are kept, so that one does not lose the focus or a click while answers come in.
  const list = byId("costliest");
  while (list.children.length > costliest.length) list.lastChild.remove();
  costliest.forEach((costly, rank) => {
    const row = list.children[rank] ?? list.appendChild(html("li", {}, html("button", {}, html("span"), html("b"))));
    const button = row.firstChild;
    button.value = costly.number;
    button.setAttribute("aria-current", costly === step);
    setText(button.firstChild, `Step ${costly.number}: ${match.line.moves[costly.number - 1]}, ${mover(costly)}`);
    setText(button.lastChild, `−${percent(costly.points / 100)}`);
  });
}

function advice({ position: { policy, exact }, bestMoves }) {
  if (exact) return bestMoves.length ? `Solved. Best: ${bestMoves.join(", ")}.` : "Solved. Every move ends alike.";
  return bestMoves.length ? `Best: ${bestMoves[0]}, with ${percent(policy[bestMoves[0]])} of the analyst's preference.` : "";
}

function note(match, { agent, failure, position, steps, costliest }) {
  if (!agent) return "See who is winning, the best moves, and where a game was lost.";
  if (position.shares === null) return `${agent} has no win estimate. Searching and trained agents do.`;
  if (failure) return failure;
  const total = match.line.moves.length;
  if (steps.length < total) return `Analysed ${steps.length} of ${total} steps…`;
  if (!total) return "";
  return costliest.length ? "The costliest moves, by chance lost:" : "No move has lost anything.";
}

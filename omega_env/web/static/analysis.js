// The choice of analyst, its verdict on the step shown, and the costliest turns.

import { byId, html, percent, setPresent, setText, setVisible } from "./dom.js";
import { agentOptions } from "./players.js";

export function connectAnalysis(match, analyst, menu, memory) {
  const [toggle, choice] = [byId("analyse"), byId("analyst")];
  let chosen = memory.recall("analyst"); // where it cannot play, the game's default serves
  toggle.checked = memory.recall("analyse") ?? false;

  function consult() {
    if (!match.view) return;
    const { agents, default_analyst: fallback } = match.view;
    if ([...choice.options].map(({ value }) => value).join() !== agents.join()) {
      choice.replaceChildren(...agentOptions(agents, menu));
    }
    const name = agents.includes(chosen) ? chosen : fallback;
    if (choice.value !== name) choice.value = name;
    const agent = toggle.checked ? name : null;
    if (agent !== analyst.agent) analyst.consult(agent);
  }

  function choose() {
    memory.keep("analyst", chosen);
    memory.keep("analyse", toggle.checked);
    consult();
  }

  async function showStep(number) {
    await match.goTo(() => number - 1);
    for (const id of ["frame", "commentary"]) byId(id).scrollIntoView({ block: "nearest" });
  }

  match.addEventListener("change", consult);
  toggle.addEventListener("change", choose);
  choice.addEventListener("change", () => {
    [chosen, toggle.checked] = [choice.value, true];
    choose();
  });

  let visited = {}; // the mistake that was last asked for, and in which review
  byId("next-mistake").addEventListener("click", () => {
    const { review } = analyst;
    const place = visited.review === review ? visited.place + 1 : 0;
    visited = { review, place };
    showStep(review.mistakes[place % review.mistakes.length]);
  });
  byId("costliest").addEventListener("click", ({ target }) => {
    const number = target.closest("button")?.value;
    if (number) showStep(Number(number));
  });
}

export function showAnalysis(match, analyst) {
  const { review: { steps, costliest, mistakes }, nextStep: step } = analyst;
  setText(byId("verdict"), step ? `Step ${step.number}: ${step.verdict}` : advice(analyst));
  byId("verdict").classList.toggle("mistake", mistakes.includes(step?.number));
  setPresent(byId("next-mistake"), analyst.agent);
  byId("next-mistake").disabled = !mistakes.length;
  setVisible(byId("findings"), analyst.agent);
  setText(byId("analysis-note"), note(match, analyst));

  // Rows are kept, so that one does not lose the focus or a click while answers come in.
  const list = byId("costliest");
  while (list.children.length > costliest.length) list.lastChild.remove();
  costliest.forEach((number, rank) => {
    const row = list.children[rank] ?? list.appendChild(html("li", {}, html("button", {}, html("span"), html("b"))));
    const [button, { mover, points }] = [row.firstChild, steps[number - 1]];
    button.value = number;
    button.setAttribute("aria-current", number === step?.number);
    button.classList.toggle("mistake", mistakes.includes(number));
    setText(button.firstChild, `Step ${number}: ${match.line.moves[number - 1]}, ${mover}`);
    setText(button.lastChild, `−${percent(points / 100)}`);
  });
}

function advice({ position: { exact }, bestMoves }) {
  if (exact) return bestMoves.length ? `Solved. Best: ${bestMoves.join(", ")}.` : "Solved. Every move ends alike.";
  return bestMoves.some(Boolean) ? `Best: ${bestMoves.join(", ")}.` : "";
}

function note(match, { agent, failure, position, progress, review }) {
  if (!agent) return "See who is winning, the best moves, and where a game was lost.";
  if (position.estimates === false) return `${agent} has no win estimate. Searching and trained agents do.`;
  if (failure) return failure;
  if (progress) return `Analysed ${percent(progress.done / progress.total)} of the game…`;
  return review.summary || (match.line.moves.length ? "Analysing…" : "");
}

// The analyst's words on the step shown: the best move, the move played, and what it cost.

import { byId, capitalised, percent, setText, setVisible } from "./dom.js";

export function connectVerdict(match, analyst) {
  byId("next-mistake").addEventListener("click", () => {
    const steps = analyst.mistakes.map(({ step }) => step);
    match.goTo((now) => steps.find((step) => step > now) ?? steps[0]);
  });
}

export function showVerdict(match, analyst) {
  const { policy } = analyst.current;
  const { mistakes } = analyst;
  const rated = (move) => `${move} (${percent(policy[move])})`;
  const [best] = analyst.bestMoves(match.step);
  showEntry("best", best && `Best: ${rated(best)}`);
  showEntry("played", policy && match.nextMove && `Played: ${rated(match.nextMove)}`);
  const mistake = mistakes.find(({ step }) => step === match.step);
  showEntry("mistake", mistake && cost(mistake, match.view.scene));
  setVisible(byId("next-mistake"), mistakes.length);
}

function showEntry(id, text) {
  setVisible(byId(id), text);
  setText(byId(id), text || "");
}

function cost({ player, before, after }, { scores, colours }) {
  const { name } = colours[scores.find((score) => score.player === player).colour - 1];
  return `A mistake: ${capitalised(name)}'s chance falls from ${percent(before)} to ${percent(after)}.`;
}

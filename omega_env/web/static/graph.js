// The analysis card: each player's chance of winning as a band, over the whole game.

import { byId, setText, setVisible, svg } from "./dom.js";

const graph = byId("graph");

export function connectAnalysis(match, analyst, menu, memory) {
  const [toggle, choice] = [byId("analyse"), byId("analyst")];
  choice.append(...menu.agents.map((name) => new Option(name, name)));
  let chosen = memory.recall("analyst"); // until there is a choice, each game's default serves
  toggle.checked = memory.recall("analyse") ?? false;

  function consult() {
    const name = chosen ?? match.view?.default_agent;
    const agent = toggle.checked && match.view ? name : null;
    if (choice.value !== name) choice.value = name;
    if (agent !== analyst.agent) analyst.consult(agent);
  }

  function choose() {
    memory.keep("analyst", chosen);
    memory.keep("analyse", toggle.checked);
    consult();
  }

  match.addEventListener("change", consult);
  toggle.addEventListener("change", choose);
  choice.addEventListener("change", () => {
    [chosen, toggle.checked] = [choice.value, true];
    choose();
  });
  graph.addEventListener("click", (event) => {
    const { left, width } = graph.getBoundingClientRect();
    const step = Math.round(((event.clientX - left) / width) * match.line.moves.length);
    match.goTo(() => Number(event.target.dataset.step ?? step));
  });
}

export function showGraph(match, analyst) {
  const hasNoEstimate = analyst.steps.some(({ shares }) => shares === null);
  setText(byId("analysis-note"), note(analyst, hasNoEstimate));
  setVisible(graph, analyst.agent && !analyst.failure && !hasNoEstimate);

  const across = (step) => (100 * step) / Math.max(match.line.moves.length, 1);
  const known = analyst.steps.flatMap(({ shares }, step) => (shares ? [[across(step), shares]] : []));
  if (analyst.steps.length === 1 && known.length) known.push([100, known[0][1]]);
  // Each band reaches down to the floor, and the next player's covers its lower part.
  const { scores, colours } = match.view.scene;
  const bands = scores.toSorted((a, b) => a.player - b.player).map(({ player, colour }) => {
    const edge = known.map(([x, shares]) => [x, 100 * sum(shares.slice(0, player))]);
    const floor = edge.length ? [[edge.at(-1)[0], 100], [edge[0][0], 100]] : [];
    return svg("polygon", { points: [...edge, ...floor].join(" "), fill: colours[colour - 1].fill });
  });
  // A dot is a line of no length, since the graph's stretching would make an ellipse of a circle.
  const dots = analyst.mistakes.map(({ step, player }) => {
    const y = 100 * sum(analyst.steps[step].shares.slice(0, Math.max(player, 1)));
    return svg("path", { class: "mistake", d: `M${across(step)} ${y}h0`, "data-step": step });
  });
  const now = across(match.step);
  graph.replaceChildren(
    ...bands,
    svg("line", { class: "half", x1: 0, y1: 50, x2: 100, y2: 50 }),
    svg("line", { class: "now", x1: now, y1: 0, x2: now, y2: 100 }),
    ...dots,
  );
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function note({ agent, failure, steps, mistakes }, hasNoEstimate) {
  if (!agent) return "See an agent's move probabilities and who it expects to win.";
  if (failure) return failure;
  if (hasNoEstimate) return `${agent} has no win estimate. Searching and trained agents do.`;
  const done = steps.filter(({ policy }) => policy).length;
  if (done < steps.length - 1) return `Analysed ${done} of ${steps.length} steps…`;
  return `Chance of winning, ${mistakes.length ? "with mistakes as dots" : "step by step"}.`;
}

// The buttons and the slider below the board. Each keeps its place, whatever the game's state.

import { byId, setText } from "./dom.js";
import { countSteps } from "./names.js";

const slider = byId("step");

export function connectControls(match, memory) {
  ignoreStrayClicks();
  const onClick = (id, action) => byId(id).addEventListener("click", action);
  onClick("back", () => match.goTo((step) => step - 1));
  onClick("forward", () => match.goTo((step) => step + 1));
  onClick("branch", () => match.playFromHere());
  onClick("undo", () => match.undo());
  onClick("redo", () => match.redo());
  onClick("pause", () => match.togglePause());

  // A drag fires far more often than positions can be fetched, so only its latest place counts.
  let wanted = 0;
  slider.addEventListener("input", () => {
    wanted = slider.valueAsNumber;
    match.goTo(() => wanted);
  });

  const setPace = () => { match.pace = Number(byId("pace").value); };
  memory.follow(byId("pace"), "value", "change");
  byId("pace").addEventListener("change", setPace);
  setPace();
}

export function showControls(match) {
  const steps = match.line.moves.length;
  slider.max = steps;
  if (!match.isBusy) slider.value = match.step;
  setText(byId("step-count"), match.nextMove ? `Step ${match.step + 1} of ${steps}` : countSteps(match.line.moves));
  byId("back").disabled = match.step === 0;
  byId("forward").disabled = match.step === steps;
  byId("undo").disabled = !match.canUndo;
  byId("redo").disabled = !match.canRedo;
  byId("pause").disabled = !match.isLive || match.isOver || !match.hasAgents;
  byId("branch").disabled = match.isLive || match.isOver;
  setText(byId("pause"), match.paused ? "Resume" : "Pause");
}

/** If a button's click scrolls or changes the page, a double click's second half is for nothing else. */
function ignoreStrayClicks() {
  let first = {};
  document.addEventListener("click", (event) => {
    const { detail, clientX: x, clientY: y } = event;
    const button = event.target.closest("button");
    const isOnSpot = Math.hypot(x - first.x, y - first.y) < 10; // quick taps nearby count up too
    if (detail > 1 && isOnSpot && first.button && button !== first.button) {
      event.stopPropagation();
      event.preventDefault();
    } else if (detail) first = { button, x, y };
  }, { capture: true });
}

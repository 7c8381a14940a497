// The buttons and the slider below the board.

import { byId, setText, setVisible } from "./dom.js";

const slider = byId("step");

export function connectControls(match, memory) {
  // These buttons take each other's places, so the second of two quick clicks may be a stray.
  let pressed = null;
  const onClick = (id, action) => byId(id).addEventListener("click", ({ detail }) => {
    if (detail <= 1) pressed = id;
    if (pressed === id) action();
  });
  onClick("back", () => match.goTo((step) => step - 1));
  onClick("forward", () => match.goTo((step) => step + 1));
  onClick("branch", () => match.playFromHere());
  onClick("origin", () => match.backToOrigin());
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
  setText(byId("step-count"), match.nextMove ? `Step ${match.step + 1} of ${steps}` : `${steps} step${steps === 1 ? "" : "s"}`);
  byId("back").disabled = match.step === 0;
  byId("forward").disabled = match.step === steps;
  byId("undo").disabled = !match.canUndo;
  byId("redo").disabled = !match.canRedo;
  byId("pause").disabled = !match.isLive || match.isOver || !match.hasAgents;
  byId("branch").disabled = match.isOver;
  setText(byId("pause"), match.paused ? "Resume" : "Pause");
  setVisible(byId("branch"), !match.isLive);
  setVisible(byId("origin"), match.line.origin);
  setVisible(byId("undo"), match.isLive);
  setVisible(byId("redo"), match.isLive);
  setVisible(byId("pause"), match.isLive && !match.isOver);
}

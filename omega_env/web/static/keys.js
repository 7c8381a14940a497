// Keys that work anywhere on the page.

import { byId } from "./dom.js";
import { dismiss } from "./problem.js";

export function connectKeys(match, board) {
  const actions = {
    arrowleft: () => board.moveCursor(-1, 0),
    arrowright: () => board.moveCursor(1, 0),
    arrowup: () => board.moveCursor(0, -1),
    arrowdown: () => board.moveCursor(0, 1),
    ",": () => match.goTo((step) => step - 1),
    ".": () => match.goTo((step) => step + 1),
    home: () => match.goTo(() => 0),
    end: () => match.goTo(() => Infinity),
    u: () => match.undo(),
    r: () => match.redo(),
    s: () => document.querySelector("#extra-actions :only-child")?.click(),
    p: () => byId("pause").click(),
    a: () => byId("analyse").click(),
    escape: () => dismiss(),
  };
  document.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    // A menu takes letters to find a name, and the slider takes the arrows. Neither needs "," or ".".
    const isForControl = !",.".includes(key) && event.target.closest(key.startsWith("arrow") ? "select, #step" : "select");
    if (isForControl || event.ctrlKey || event.metaKey || event.altKey || !actions[key]) return;
    event.preventDefault();
    actions[key]();
  });
}

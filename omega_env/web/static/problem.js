// The banner that says what went wrong.

import { byId, setVisible } from "./dom.js";

export function report(error) {
  byId("problem-text").textContent = error.message;
  setVisible(byId("problem"), true);
}

export function dismiss() {
  setVisible(byId("problem"), false);
}

byId("dismiss").addEventListener("click", dismiss);

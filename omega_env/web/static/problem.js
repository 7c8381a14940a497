// The banner that says what went wrong.

import { byId, capitalised, setText, setVisible } from "./dom.js";

const text = byId("problem-text");

export function report(error) {
  setText(text, error.message.startsWith("cannot") ? capitalised(error.message) : error.message);
  setVisible(byId("problem"), true);
}

/** Hides the banner; or, given a `message`, only if that is what it says. */
export function dismiss(message = text.textContent) {
  if (message === text.textContent) setVisible(byId("problem"), false);
}

byId("dismiss").addEventListener("click", () => dismiss());

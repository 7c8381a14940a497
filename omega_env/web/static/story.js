// The game in words: its rules, what the board does not show, and why it ended as it did.

import { byId, html, setText, setVisible } from "./dom.js";

const MOST_EVENTS = 3;
const STEPS_TOLD = 2; // how long a sentence stays when no person is waiting to read it

export function showStory(match) {
  const story = byId("story");
  story.classList.toggle("result", match.isOver);
  setText(story, match.isOver ? match.line.forfeit ?? match.view.reason : news(match).join(" "));
}

/** Agents move too fast to read along, so all since a person's last step is still news. */
function news(match) {
  const isFollowed = match.hasPeople && !match.isRecord;
  const since = isFollowed ? match.lastStepByPerson + 1 : match.step - STEPS_TOLD;
  const all = match.view.events.filter(({ player }) => player === null || !isFollowed || !match.isPerson(player));
  const events = all.filter(({ step }) => step >= since).slice(-MOST_EVENTS);
  return [...events.map(({ sentence }) => sentence), ...match.absentees.map(standIn)];
}

const standIn = (name) => `You take the seat of ${name}, which omega play was not given to offer.`;

export function showRules({ title, rules }) {
  setVisible(byId("rules"), rules.length);
  setText(byId("rules-title"), `How to play ${title}`);
  const list = byId("rules-list");
  if (list.textContent === rules.flat().join("")) return; // or selected text would be lost
  list.replaceChildren(...rules.flatMap(([topic, text]) => [html("dt", {}, topic), html("dd", {}, text)]));
}

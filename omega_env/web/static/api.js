// Requests to the server. Each gives the answer, or throws an error that a person can read.

import { openingOf } from "./line.js";
import { dismiss, report } from "./problem.js";

const NO_ANSWER = "The server does not answer. Is omega play still running?";
const LONGEST_WAIT = 3000; // milliseconds between tries

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const fetchMenu = () => request("menu");

/** Gives some more of a record's games, after the first `done`. */
export function upload(name, data, done) {
  return request(`open?${new URLSearchParams({ name, done })}`, { method: "POST", body: data });
}

/** Asks about the first `step` moves of `line`. */
export function ask(route, line, step, extra = {}, signal = undefined) {
  const { game, options, moves, rolls } = line;
  const forfeit = step === moves.length ? line.forfeit : null;
  const question = { game, options, moves: moves.slice(0, step), rolls, forfeit, opening: openingOf(line, step) };
  return request(route, { method: "POST", body: JSON.stringify({ ...question, ...extra }), signal });
}

/** Repeats `attempt`, ever more slowly, for as long as the server does not answer. */
export async function insist(attempt) {
  for (let wait = 500; ; wait = Math.min(1.5 * wait, LONGEST_WAIT)) {
    try {
      return await attempt();
    } catch (error) {
      if (error.message !== NO_ANSWER) throw error;
      report(error);
      await sleep(wait);
    }
  }
}

async function request(route, init) {
  const response = await fetch(`api/${route}`, init).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(NO_ANSWER);
  });
  dismiss(NO_ANSWER);
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? "The server failed. Its terminal shows why.");
}

// Requests to the server. Each gives the answer, or throws an error that a person can read.

import { dismiss, report } from "./problem.js";

/** The server has read the request and says no, so asking again would not help. */
class Refusal extends Error {}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const fetchMenu = () => request("menu");

export function upload(file) {
  return request(`open?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
}

/** Asks about the first `step` moves of `line`. */
export function ask(route, line, step, extra = {}, signal = undefined) {
  const { game, options, moves, rolls } = line;
  const forfeit = step === moves.length ? line.forfeit : null;
  const question = { game, options, moves: moves.slice(0, step), rolls, forfeit, ...extra };
  return request(route, { method: "POST", body: JSON.stringify(question), signal });
}

/** For what the page cannot start without: repeats it, ever more slowly, until it is answered. */
export async function insist(attempt) {
  for (let wait = 500; ; wait *= 1.5) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof Refusal) throw error;
      report(error);
      await sleep(wait);
      dismiss();
    }
  }
}

async function request(route, init) {
  const response = await fetch(`api/${route}`, init).catch(() => {
    throw new Error("The server does not answer. Is omega play still running?");
  });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw error ? new Refusal(error) : new Error("The server failed. Its terminal shows why.");
}

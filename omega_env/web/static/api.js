// Requests to the server. Each gives the answer, or throws an error that a person can read.

export const fetchMenu = () => request("menu");
export const upload = (file) => request("open", { method: "POST", body: file });

/** Asks about the first `step` moves of `line`. */
export function ask(route, line, step, extra = {}, signal = undefined) {
  const { game, options, moves, rolls } = line;
  const forfeit = step === moves.length ? line.forfeit : null;
  const question = { game, options, moves: moves.slice(0, step), rolls, forfeit, ...extra };
  return request(route, { method: "POST", body: JSON.stringify(question), signal });
}

async function request(route, init) {
  const response = await fetch(`api/${route}`, init).catch(() => {
    throw new Error("The server does not answer. Is omega play still running?");
  });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? "The server failed. Its terminal shows why.");
}

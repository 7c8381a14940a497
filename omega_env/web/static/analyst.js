// Collects one agent's opinion of every step of the game, the step on show first.

import { ask } from "./api.js";

export class Analyst extends EventTarget {
  agent = null; // null while analysis is off
  failure = "";
  /** By step: {move} that led to it, and once they are known its {policy, shares, player}.
      Where the die was {rolled} after that move, {before_roll} has the shares without its luck. */
  steps = [];

  #match;
  #leastLoss; // of the mover's chance of winning, for a move to be a mistake
  #serial = null;
  #isAsking = false;

  constructor(match, menu) {
    super();
    this.#match = match;
    this.#leastLoss = menu.mistake;
    match.addEventListener("change", () => this.#catchUp());
  }

  get current() {
    return this.steps[this.#match.step] ?? {};
  }

  /** Each as {step, player, before, after}, where `step` shows the position before it. */
  get mistakes() {
    return this.steps.flatMap(({ shares, player }, step) => {
      const next = this.steps[step + 1];
      const left = next?.rolled ? next.before_roll : next?.shares;
      if (!shares || !left || !this.#isDoubtful(step)) return [];
      const [before, after] = [shares[player], left[player]];
      return before - after >= this.#leastLoss ? [{ step, player, before, after }] : [];
    });
  }

  /** Those that the agent likes most; none if it likes several and cannot tell any apart. */
  bestMoves(step) {
    const policy = this.steps[step]?.policy ?? {};
    const [moves, most] = [Object.keys(policy), Math.max(...Object.values(policy))];
    const best = moves.filter((move) => policy[move] === most);
    return best.length > 1 && best.length === moves.length ? [] : best;
  }

  consult(agent) {
    this.agent = agent;
    this.#serial = null;
    this.#catchUp();
    this.dispatchEvent(new Event("change"));
  }

  #catchUp() {
    if (this.#serial !== this.#match.serial) {
      this.#serial = this.#match.serial;
      this.steps = [];
      this.failure = "";
    }
    if (!this.agent) return;
    const moves = [null, ...this.#match.line.moves];
    const parting = this.steps.findIndex((known, step) => known.move !== moves[step]);
    if (parting >= 0) this.steps.length = parting;
    this.steps.push(...moves.slice(this.steps.length).map((move) => ({ move })));
    this.#askAll();
  }

  /** Whether the agent prefers another move at `step`, and no forfeit hides that move's worth. */
  #isDoubtful(step) {
    const { moves, forfeit } = this.#match.line;
    const best = this.bestMoves(step);
    return best.length > 0 && !best.includes(moves[step]) && !(forfeit && step + 1 === moves.length);
  }

  /** As {route, step}. The step is -1 when nothing is left to ask. */
  #nextQuestion() {
    if (!this.agent || this.failure) return { step: -1 };
    const unseen = this.current.policy ? this.steps.findIndex((known) => !known.policy) : this.#match.step;
    if (unseen >= 0) return { route: "analysis", step: unseen };
    const hasLuck = (known, step) =>
      known.rolled && !known.before_roll && this.steps[step - 1].shares && this.#isDoubtful(step - 1);
    return { route: "before-roll", step: this.steps.findIndex(hasLuck) };
  }

  async #askAll() {
    if (this.#isAsking) return;
    this.#isAsking = true;
    for (let next = this.#nextQuestion(); this.steps[next.step]; next = this.#nextQuestion()) {
      // If the game moves elsewhere meanwhile, this entry is dropped and the answer with it.
      const entry = this.steps[next.step];
      try {
        Object.assign(entry, await ask(next.route, this.#match.line, next.step, { agent: this.agent }));
      } catch (error) {
        if (this.steps.includes(entry)) this.failure = error.message;
      }
      this.dispatchEvent(new Event("change"));
    }
    this.#isAsking = false;
  }
}

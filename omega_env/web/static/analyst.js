// Collects one agent's opinion of every step of the game, the step on show first.

import { ask } from "./api.js";

export class Analyst extends EventTarget {
  agent = null; // null while analysis is off
  failure = "";
  /** By step: {move} that led to it, and once they are known its {policy, shares}. */
  steps = [];

  #match;
  #serial = null;
  #isAsking = false;

  constructor(match) {
    super();
    this.#match = match;
    match.addEventListener("change", () => this.#catchUp());
  }

  get current() {
    return this.steps[this.#match.step] ?? {};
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

  #nextStep() {
    if (!this.agent || this.failure) return -1;
    return this.current.policy ? this.steps.findIndex((known) => !known.policy) : this.#match.step;
  }

  async #askAll() {
    if (this.#isAsking) return;
    this.#isAsking = true;
    for (let step = this.#nextStep(); step >= 0 && this.steps[step]; step = this.#nextStep()) {
      // If the game moves elsewhere meanwhile, this entry is dropped and the answer with it.
      const entry = this.steps[step];
      try {
        Object.assign(entry, await ask("analysis", this.#match.line, step, { agent: this.agent }));
      } catch (error) {
        if (this.steps.includes(entry)) this.failure = error.message;
      }
      this.dispatchEvent(new Event("change"));
    }
    this.#isAsking = false;
  }
}

// Collects an agent's analysis: of the position on show first, and then of every move.

import { ask, insist } from "./api.js";
import { openingOf } from "./line.js";

export class Analyst extends EventTarget {
  agent = null; // null while analysis is off
  failure = "";

  #match;
  #mostListed;
  #serial = null;
  #isAsking = false;
  /** By the moves made: {key}, and once they are known the answers about that {position}, and
      about the {step} that led to it. */
  #known = [];

  constructor(match, menu) {
    super();
    this.#match = match;
    this.#mostListed = menu.costliest_listed;
    match.addEventListener("change", () => this.#catchUp());
  }

  /** As {policy, shares, best, exact}, or empty until it is known. */
  get position() { return this.#known[this.#match.step]?.position ?? {}; }

  /** The step that was played from the position on show, if it is known. */
  get nextStep() { return this.#known[this.#match.step + 1]?.step; }

  get steps() { return this.#known.flatMap(({ step }) => step ?? []); }

  /** The worst first, and among equals the latest, as in `omega analyse`. */
  get costliest() {
    const costly = this.steps.filter(({ points }) => points);
    return costly.sort((a, b) => b.loss - a.loss || b.number - a.number).slice(0, this.#mostListed);
  }

  /** Each player's chance of winning in the position on show. */
  get shares() { return this.nextStep?.before ?? this.position.shares; }

  /** The solver knows every best move. An estimate has one, which the step's verdict names. */
  get bestMoves() {
    const { best = [], exact } = this.position;
    return this.nextStep && !exact ? [this.nextStep.best] : best;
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
      this.#known = [];
      this.failure = "";
    }
    if (!this.agent) return;
    const { line } = this.#match;
    const keys = [null, ...line.moves].map((move, step) =>
      [move, step <= openingOf(line), step === line.moves.length && Boolean(line.forfeit)].join());
    const parting = this.#known.findIndex(({ key }, step) => key !== keys[step]);
    if (parting >= 0) this.#known.length = parting;
    this.#known.push(...keys.slice(this.#known.length).map((key) => ({ key })));
    this.#askAll();
  }

  /** As {route, field, made}, or null when nothing is left to ask. */
  #nextQuestion() {
    const shown = this.#match.step;
    if (!this.agent) return null;
    if (!this.#known[shown].position) return { route: "analysis", field: "position", made: shown };
    const isWanted = (made) => made > 0 && this.#known[made] && !this.#known[made].step;
    const made = [shown + 1, ...this.#known.keys()].find(isWanted);
    return made && !this.failure ? { route: "step", field: "step", made } : null;
  }

  async #askAll() {
    if (this.#isAsking) return;
    this.#isAsking = true;
    for (let next = this.#nextQuestion(); next; next = this.#nextQuestion()) {
      // If the game moves elsewhere meanwhile, this entry is dropped and the answer with it.
      const [entry, { line }, { agent }] = [this.#known[next.made], this.#match, this];
      try {
        entry[next.field] = await insist(() => ask(next.route, line, next.made, { agent }));
      } catch (error) {
        entry.position ??= {}; // or it would be asked for over and over
        if (this.#known.includes(entry)) this.failure = error.message;
      }
      this.dispatchEvent(new Event("change"));
    }
    this.#isAsking = false;
  }
}

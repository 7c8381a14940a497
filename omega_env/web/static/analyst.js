// Collects an agent's analysis: its view of the position on show, and its review of the game.

import { ask, insist } from "./api.js";
import { startsWith } from "./line.js";

const NO_REVIEW = { steps: [], shares: [], costliest: [], mistakes: [], summary: "" };

export class Analyst extends EventTarget {
  agent = null; // null while analysis is off
  failure = "";
  progress = null; // {done, total}, while a review takes long

  #match;
  #subject = ""; // the agent and the line that the answers below are about
  #positions = new Map();
  #reviewed = {}; // the latest {key, moves, review}
  #isAsking = false;

  constructor(match) {
    super();
    this.#match = match;
    match.addEventListener("change", () => this.#catchUp());
  }

  /** As {policy, best, exact, estimates}, or empty until it is known. */
  get position() { return this.#positions.get(this.#positionKey()) ?? {}; }

  /** While a game grows, the review of its earlier moves stands until the next one comes. */
  get review() {
    const { moves, review } = this.#reviewed;
    return review && startsWith(this.#match.line.moves, moves) ? review : NO_REVIEW;
  }

  get isReviewed() { return this.#reviewed.key === this.#reviewKey(); }

  /** The step that was played from the position on show, if it is known. */
  get nextStep() { return this.review.steps[this.#match.step]; }

  /** Each player's chance of winning in the position on show. */
  get shares() { return this.review.shares[this.#match.step]; }

  /** The solver knows every best move. An estimate has one, which the review names. */
  get bestMoves() {
    const { best = [], exact, estimates } = this.position;
    if (exact || !estimates) return best;
    return this.shares ? [this.nextStep?.best ?? this.review.best] : [];
  }

  consult(agent) {
    this.agent = agent;
    this.#catchUp();
    this.dispatchEvent(new Event("change"));
  }

  #positionKey() {
    const { line, step } = this.#match;
    return line.moves.slice(0, step).join();
  }

  #reviewKey() {
    const { line, titles } = this.#match;
    return JSON.stringify([line.moves, titles]);
  }

  async #catchUp() {
    const subject = `${this.agent} ${this.#match.line.id}`;
    if (subject !== this.#subject) {
      this.#subject = subject;
      [this.#positions, this.#reviewed, this.progress, this.failure] = [new Map(), {}, null, ""];
    }
    if (this.#isAsking) return;
    this.#isAsking = true;
    while (this.#wantsPosition() || this.#wantsReview()) {
      if (this.#wantsPosition()) await this.#askPosition();
      if (this.#wantsReview()) await this.#askReview();
    }
    this.#isAsking = false;
  }

  #wantsPosition() {
    return this.agent && !this.#positions.has(this.#positionKey());
  }

  #wantsReview() {
    return this.agent && !this.failure && !this.isReviewed && this.position.estimates !== false;
  }

  #askPosition() {
    const key = this.#positionKey();
    this.#positions.set(key, {}); // or after a failure it would be asked for over and over
    return this.#ask("analysis", this.#match.step, {}, (answer) => this.#positions.set(key, answer));
  }

  #askReview() {
    const [{ line: { moves }, titles, authors, variations }, key] = [this.#match, this.#reviewKey()];
    const question = {
      agents: titles,
      authors: authors.map(({ title }) => title),
      variations: variations.map(({ moves, rolls }) => ({ moves, rolls })),
      done: this.progress?.key === key ? this.progress.done : 0,
    };
    return this.#ask("review", moves.length, question, (answer) => {
      this.progress = answer.steps ? null : { ...answer, key };
      if (answer.steps) this.#reviewed = { key, moves, review: answer };
    });
  }

  /** If the game or the analyst has changed meanwhile, the answer is dropped. */
  async #ask(route, step, question, use) {
    const [{ line }, { agent }, positions] = [this.#match, this, this.#positions];
    try {
      const answer = await insist(() => ask(route, line, step, { agent, ...question }));
      if (positions === this.#positions) use(answer);
    } catch (error) {
      if (positions === this.#positions) this.failure = error.message;
    }
    this.dispatchEvent(new Event("change"));
  }
}

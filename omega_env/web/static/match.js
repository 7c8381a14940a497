// The state of this tab's game, and everything that changes it. It fires "change" after each.
//
// A line is {game, options, moves, rolls}, and one of:
// - {authors}, who made each move, and after "Play from here" also {origin}, what it left;
// - from a record, {number, agents, forfeit, opening}.
// Its rolls outlive the moves that are undone, so undoing never rolls the die anew.

import { ask, insist, sleep } from "./api.js";
import { joined, latestOf } from "./credits.js";
import { dismiss, report } from "./problem.js";

export const newLine = (game, options) => ({ game, options, moves: [], rolls: [], authors: [] });

export class Match extends EventTarget {
  line = null;
  step = 0; // how many of the line's moves are shown
  view = null; // the server's description of that position
  paused = false;
  pace = 0; // the least time that an agent takes for a step, in milliseconds
  serial = 0; // changes when the line is no longer the same game

  #menu;
  #queue = Promise.resolve();
  #waiting = 0;
  #thought = new AbortController();

  constructor(menu) {
    super();
    this.#menu = menu;
    this.seats = [...menu.start.seats];
  }

  get isBusy() { return this.#waiting > 0; }
  get isRecord() { return Boolean(this.line.agents); }
  get isLive() { return !this.isRecord && this.step === this.line.moves.length; }
  get isOver() { return this.view.player === null; }
  get isPersonsTurn() { return this.isLive && !this.isOver && this.#isPerson(this.view.player); }
  get isAgentsTurn() { return this.isLive && !this.isOver && !this.#isPerson(this.view.player); }
  get hasAgents() { return this.names.some((name) => name !== this.#menu.human); }
  get hasPeople() { return this.names.includes(this.#menu.human); }
  get canUndo() { return this.isLive && (this.#undoTarget() >= 0 || Boolean(this.line.origin)); }
  get nextMove() { return this.line.moves[this.step]; }
  get lastStepByPerson() { return this.view.movers.findLastIndex((player) => this.#isPerson(player)); }

  /** Who plays, by player. */
  get names() {
    const spare = this.seats.findLast((name) => name !== this.#menu.human) ?? this.#menu.human;
    return this.line.agents ?? this.view.scene.scores.map((_, seat) => this.seats[seat] ?? spare);
  }

  /** Who has played, by player. A seat that has not moved goes by who sits there. */
  get credits() {
    return this.line.agents ?? this.names.map((name, seat) => {
      const authors = this.line.authors.filter(({ player }) => player === seat);
      return joined(authors.map((author) => author.name)) || name;
    });
  }

  /** The agents of a record just left whom the server does not offer, until a person moves. */
  get absentees() {
    const { origin } = this.line;
    if (!origin?.line.agents || this.lastStepByPerson >= origin.step) return [];
    return [...new Set(origin.line.agents)].filter((name) => !this.#offered(name));
  }

  /** All that `resume` needs. */
  get state() {
    const { line, step, seats, paused } = this;
    return { line, step, seats, paused };
  }

  /** Waits for as long as the server does not answer. Resolves to whether it took the line. */
  resume({ line, step = 0, seats = this.#menu.start.seats, paused = false }) {
    return this.#enqueue(async () => {
      await insist(() => this.#show(line, step));
      Object.assign(this, { seats: [...seats], paused });
    });
  }

  /** Shows the start of another game. Resolves to whether it could be shown. */
  load(line) {
    return this.#command(async () => {
      const oldDefault = this.view?.default_agent;
      await this.#show(line, 0);
      this.seats = this.seats.map((name) => (name === oldDefault ? this.view.default_agent : name));
      this.serial += 1;
      this.paused = false;
    });
  }

  play(move) {
    // A click out of turn must not interrupt an agent. One that is queued may yet be in turn.
    if (!this.isPersonsTurn && !this.isBusy) return;
    this.#command(() => this.isPersonsTurn && this.#extend(move));
  }

  /** `target` maps the step shown to the one wanted, so that quick presses add up. */
  goTo(target) {
    this.#command(() => {
      const step = Math.max(0, Math.min(target(this.step), this.line.moves.length));
      return step !== this.step && this.#show(this.line, step);
    });
  }

  undo() {
    this.#command(async () => {
      if (!this.canUndo) return;
      const target = this.#undoTarget();
      if (target < (this.line.origin?.step ?? 0)) return this.#showOrigin();
      await this.#cutAt(target, this.line);
      this.paused ||= this.isAgentsTurn;
    });
  }

  playFromHere() {
    this.#command(async () => {
      if (this.isLive) return;
      const origin = { ...this.state, seats: [...this.seats] };
      const { agents, authors } = this.line;
      const recorded = agents && this.view.movers.map((player) => ({ player, name: agents[player] }));
      await this.#cutAt(this.step, { ...this.line, authors: authors ?? recorded, origin });
      this.paused = false;
      if (!agents) return;
      this.seats = agents.map((name) => this.#offered(name) ?? this.#menu.human);
      this.serial += 1;
      this.paused = !this.hasPeople; // gives time to take a seat
    });
  }

  /** Takes back the latest "Play from here", and all the steps since. */
  backToOrigin() {
    this.#command(() => this.line.origin && this.#showOrigin());
  }

  togglePause() {
    this.#command(() => { this.paused = !this.paused; });
  }

  seat(player, name) {
    this.#command(() => {
      Object.assign(this.seats, this.names, { [player]: name });
      this.paused = false;
    });
  }

  #isPerson(player) {
    return this.names[player] === this.#menu.human;
  }

  /** The choice in the seats' menus that a record's name stands for, if there is one. */
  #offered(name) {
    return [this.#menu.human, ...this.#menu.agents].find((choice) => [name, latestOf(name)].includes(choice));
  }

  /** Before a person's last step; or, with only agents playing, before the last of all. */
  #undoTarget() {
    return this.hasPeople ? this.lastStepByPerson : this.step - 1;
  }

  #extend(move) {
    const { line, view: { player } } = this;
    const authors = [...line.authors, { player, name: this.names[player] }];
    return this.#show({ ...line, moves: [...line.moves, move], authors }, this.step + 1);
  }

  #cutAt(step, { game, options, moves, rolls, authors, origin }) {
    const kept = { moves: moves.slice(0, step), authors: authors.slice(0, step) };
    return this.#show({ game, options, rolls, origin, ...kept }, step);
  }

  async #showOrigin() {
    const { line, step, seats, paused } = this.line.origin;
    await this.#show({ ...line, rolls: this.line.rolls }, step);
    Object.assign(this, { seats, paused });
    if (this.isRecord) this.serial += 1;
  }

  /** Changes nothing unless the server accepts the line. */
  async #show(line, step) {
    this.view = await ask("view", line, step);
    this.line = { ...line, rolls: this.view.rolls };
    this.step = step;
  }

  #command(change) {
    dismiss();
    return this.#enqueue(change);
  }

  /** Changes run one at a time, each on the state that the last one left. */
  #enqueue(change) {
    this.#waiting += 1;
    this.dispatchEvent(new Event("busy"));
    this.#queue = this.#queue.then(change).then(() => true, report).then((succeeded = false) => {
      this.#waiting -= 1;
      this.#thought.abort();
      if (this.view) {
        this.dispatchEvent(new Event("change"));
        if (this.isAgentsTurn && !this.paused) this.#letAgentMove();
      }
      return succeeded;
    });
    return this.#queue;
  }

  async #letAgentMove() {
    this.#thought = new AbortController();
    const { signal } = this.#thought;
    const thinking = ask("move", this.line, this.step, { agent: this.names[this.view.player] }, signal);
    await Promise.allSettled([thinking, sleep(this.pace)]);
    if (signal.aborted) return;
    this.#enqueue(async () => {
      if (signal.aborted) return;
      try {
        await this.#extend((await thinking).move);
      } catch (error) {
        this.paused = true; // or it would fail over and over
        throw error;
      }
    });
  }
}

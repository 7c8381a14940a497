// The state of this tab's game, and everything that changes it. It fires "change" after each.
//
// A line is {game, options, moves, rolls}, and from a record also {agents, forfeit}. Its rolls
// outlive the moves that are undone, so undoing never rolls the die anew.

import { ask } from "./api.js";
import { dismiss, report } from "./problem.js";

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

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
  get canUndo() { return this.isLive && this.#undoTarget() >= 0; }

  /** Who plays, by player. */
  get names() {
    const spare = this.seats.findLast((name) => name !== this.#menu.human) ?? this.#menu.human;
    return this.line.agents ?? this.view.scene.scores.map((_, seat) => this.seats[seat] ?? spare);
  }

  /** Resolves to whether the line could be shown. */
  load(line, step = line.moves.length, paused = false) {
    return this.#command(async () => {
      await this.#show(line, step);
      this.serial += 1;
      this.paused = paused;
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
      await this.#cutAt(this.#undoTarget());
      this.paused ||= this.isAgentsTurn;
    });
  }

  playFromHere() {
    this.#command(async () => {
      const wasRecord = this.isRecord;
      await this.#cutAt(this.step);
      if (wasRecord) this.serial += 1;
      this.paused = false;
    });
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

  /** Before a person's last step; or, with only agents playing, before the last of all. */
  #undoTarget() {
    if (!this.names.includes(this.#menu.human)) return this.step - 1;
    return this.view.movers.findLastIndex((player) => this.#isPerson(player));
  }

  #extend(move) {
    return this.#show({ ...this.line, moves: [...this.line.moves, move] }, this.step + 1);
  }

  #cutAt(step) {
    const { game, options, moves, rolls } = this.line;
    return this.#show({ game, options, moves: moves.slice(0, step), rolls }, step);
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

// The state of this tab's game, and everything that changes it. It fires "change" after each.
// Whatever would drop moves first adds them to `earlier`, from where they can be brought back.

import { ask, insist, sleep } from "./api.js";
import { cutAt, departs, extended, newLine, redone, rewound } from "./line.js";
import { distinct, joined, latestOf, levelOf } from "./names.js";
import { dismiss, report } from "./problem.js";

const MOST_EARLIER = 100; // about as many as a tab's storage holds

export class Match extends EventTarget {
  line = null;
  step = 0; // how many of the line's moves are shown
  view = null; // the server's description of that position
  paused = false;
  pace = 0; // the least time that an agent takes for a step, in milliseconds
  serial = 0; // changes when the line is no longer the same game
  earlier = []; // the states of games that were replaced, the latest first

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
  get isPersonsTurn() { return this.isLive && !this.isOver && this.isPerson(this.view.player); }
  get isAgentsTurn() { return this.isLive && !this.isOver && !this.isPerson(this.view.player); }
  get hasAgents() { return this.names.some((name) => name !== this.#menu.human); }
  get hasPeople() { return this.names.includes(this.#menu.human); }
  get canUndo() { return this.isLive && (this.#undoTarget() >= 0 || Boolean(this.line.origin)); }
  get canRedo() { return this.isLive && Boolean(this.line.undone); }
  get nextMove() { return this.line.moves[this.step]; }
  get lastStepByPerson() { return this.view.movers.findLastIndex((player) => this.isPerson(player)); }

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

  /** What the page calls each player. */
  get titles() { return distinct(this.credits.map((name) => this.titleOf(name))); }

  /** The agents of a record just left whom the server does not offer, until a person moves. */
  get absentees() {
    const { origin } = this.line;
    if (!origin?.line.agents || this.lastStepByPerson >= origin.step) return [];
    return [...new Set(origin.line.agents)].filter((name) => !this.#offered(name));
  }

  /** All that `resume` needs, and a label to know it by. */
  get state() {
    const { line, step, seats, paused } = this;
    return { line, step, seats: [...seats], paused, label: `${this.view.title}, ${this.titles.join(" vs ")}` };
  }

  isPerson(player) {
    return this.names[player] === this.#menu.human;
  }

  /** A level goes by its number, unless a record or the menu has its name. */
  titleOf(name) {
    const level = levelOf(name, this.view.levels);
    return level < 0 || this.isRecord || this.#menu.agents.includes(name) ? name : `Level ${level + 1}`;
  }

  /** Waits for as long as the server does not answer. Resolves to whether it took the line. */
  resume(state) {
    return this.#enqueue(() => insist(() => this.#enter(state)));
  }

  /** Shows the start of another game. Resolves to whether it could be shown. */
  load(line) {
    return this.#command(() => this.#replace(async () => {
      const { default_agent: oldDefault, levels: oldLevels } = this.view;
      await this.#show(line, 0);
      const successor = (name) => (name === oldDefault ? this.view.default_agent : this.#sameLevel(name, oldLevels));
      this.seats = this.seats.map(successor);
      this.paused = false;
    }));
  }

  /** The same game from the start. With `opponent`, that agent takes every agent's seat. */
  rematch(opponent) {
    this.#command(() => this.#replace(async () => {
      const seats = this.names.map((name, player) => (this.isPerson(player) ? name : opponent ?? name));
      await this.#enter({ line: newLine(this.line.game, this.line.options), seats });
    }));
  }

  /** Brings back one of `earlier`. */
  restore(state) {
    this.#command(() => this.earlier.includes(state) && this.#replace(async () => {
      await this.#enter(state);
      this.earlier = this.earlier.filter((other) => other !== state);
    }));
  }

  /** Adds a state to `earlier`, if anything was played in it. A record is still in its file. */
  shelve(state) {
    const line = redone(state.line);
    if (line.agents || !line.moves.length) {
      if (line.origin) this.shelve(line.origin);
      return;
    }
    const step = state.line.undone ? line.moves.length : state.step;
    this.earlier = [{ ...state, line, step }, ...this.earlier].slice(0, MOST_EARLIER);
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
      await this.#show(rewound(this.line, target), target);
      this.paused ||= this.isAgentsTurn;
    });
  }

  /** Puts back what one Undo took. */
  redo() {
    this.#command(async () => {
      if (!this.canRedo) return;
      const { authors } = this.line.undone;
      const isStop = ({ player }, step) => step > this.step && (!this.hasPeople || this.isPerson(player));
      const target = authors.some(isStop) ? authors.findIndex(isStop) : authors.length;
      await this.#show(rewound(this.line, target), target);
    });
  }

  playFromHere() {
    this.#command(async () => {
      if (this.isLive) return;
      const { agents, authors } = this.line;
      const recorded = agents && this.view.movers.map((player) => ({ player, name: agents[player] }));
      const line = { ...this.line, authors: authors ?? recorded, origin: this.state };
      await this.#show(cutAt(line, this.step), this.step);
      this.paused = false;
      if (!agents) return;
      this.#take(agents);
      this.paused = !this.hasPeople; // gives time to take a seat
    });
  }

  /** Returns to where the latest "Play from here" began. */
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

  /** The choice in the seats' menus that a record's name stands for, if there is one. */
  #offered(name) {
    const choices = [this.#menu.human, ...this.#menu.agents, ...this.view.levels.map(({ agent }) => agent)];
    return choices.find((choice) => [name, latestOf(name)].includes(choice));
  }

  /** Seats these players, with a person standing in for any that is not on offer. */
  #take(names) {
    this.seats = names.map((name) => this.#offered(name) ?? this.#menu.human);
  }

  /** For a level of the last game, this game's level of that number, or its highest. */
  #sameLevel(name, oldLevels) {
    const [{ levels }, level] = [this.view, levelOf(name, oldLevels)];
    return level < 0 || this.#menu.agents.includes(name) ? name : (levels[level] ?? levels.at(-1)).agent;
  }

  /** Before a person's last step; or, with only agents playing, before the last of all. */
  #undoTarget() {
    return this.hasPeople ? this.lastStepByPerson : this.step - 1;
  }

  async #extend(move) {
    const { line, state, view: { player } } = this;
    await this.#show(extended(line, move, { player, name: this.names[player] }), this.step + 1);
    if (departs(line, move)) this.shelve(state);
  }

  async #showOrigin() {
    const { line: { origin, rolls }, state } = this;
    await this.#enter({ ...origin, line: { ...origin.line, rolls } });
    if (redone(state.line).moves.length > origin.step) this.shelve(state);
  }

  async #replace(change) {
    const { state } = this;
    await change();
    this.shelve(state);
    this.serial += 1;
  }

  async #enter({ line, step = 0, seats = this.#menu.start.seats, paused = false }) {
    await this.#show(line, step);
    this.#take(seats);
    this.paused = paused;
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
    const agent = this.names[this.view.player];
    const thinking = insist(() => signal.aborted || ask("move", this.line, this.step, { agent }, signal));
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

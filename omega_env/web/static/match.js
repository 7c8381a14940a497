// The state of this tab's game, and everything that changes it. It fires "change" after each.
// Whatever would drop moves first adds them to `earlier`, from where they can be brought back.

import { ask, insist, sleep } from "./api.js";
import { cutAt, departs, extended, newId, newLine, redone, rewound, startsWith } from "./line.js";
import { distinct, joined, levelOf, partsOf } from "./names.js";
import { dismiss, report } from "./problem.js";

const MOST_EARLIER = 100; // about as many as a tab's storage holds

export class Match extends EventTarget {
  line = null;
  step = 0; // how many of the line's moves are shown
  view = null; // the server's description of that position
  /** What was chosen for each seat: a name, or a level's place from 0. A game that lacks it gets
      the nearest thing, and the choice stands for the next game. */
  seats = [];
  paused = false;
  pace = 0; // the least time that an agent takes for a step, in milliseconds
  earlier = []; // the states of games that were left, the latest first

  #menu;
  #freshId = null;
  #queue = Promise.resolve();
  #waiting = 0;
  #thought = new AbortController();

  constructor(menu) {
    super();
    this.#menu = menu;
  }

  get isBusy() { return this.#waiting > 0; }
  get isFresh() { return this.line.id === this.#freshId; } // begun anew, and not brought back
  get isRecord() { return Boolean(this.line.agents); }
  get isLive() { return !this.isRecord && this.step === this.line.moves.length; }
  get isOver() { return this.view.player === null; }
  get isPersonsTurn() { return this.isLive && !this.isOver && this.isPerson(this.view.player); }
  get isAgentsTurn() { return this.isLive && !this.isOver && !this.isPerson(this.view.player); }
  get hasAgents() { return this.names.some((name) => name !== this.#menu.human); }
  get hasPeople() { return this.names.includes(this.#menu.human); }
  get canUndo() { return this.isLive && (this.#undoTarget() >= 0 || Boolean(this.origin)); }
  get canRedo() { return this.isLive && Boolean(this.line.undone); }
  get nextMove() { return this.line.moves[this.step]; }
  get lastStepByPerson() { return this.view.movers.findLastIndex((player) => this.isPerson(player)); }

  /** The state in `earlier` that "Play from here" left. */
  get origin() { return this.#originOf(this.line); }

  /** The other lines of this game that an analysis should know, the oldest first. */
  get variations() {
    const lines = this.line.undone ? [redone(this.line)] : [];
    for (let state = this.origin; state; state = this.#originOf(state.line)) lines.unshift(redone(state.line));
    return lines;
  }

  /** True of a record, which is in its file, and until someone whom the user follows has moved. */
  get isUnplayed() {
    if (this.isRecord) return true;
    const isFollowed = ({ player, name }) => !this.hasPeople || this.isPerson(player) || name === this.#menu.human;
    const authors = redone(this.line).authors.slice(this.line.origin?.step ?? 0);
    return this.line.origin ? !authors.length : !authors.some(isFollowed);
  }

  /** `seats`, with one for each player of this game. */
  get choices() {
    const spare = this.seats.findLast((seat) => seat !== this.#menu.human) ?? this.#menu.human;
    return this.view.scene.scores.map((_, player) => this.seats[player] ?? spare);
  }

  /** Who plays, by player. */
  get names() { return this.line.agents ?? this.#sitters().map(({ name }) => name); }

  /** What the page calls those who play now. */
  get seated() { return this.isRecord ? this.titles : distinct(this.#sitters().map(({ title }) => title)); }

  /** Who has played, by player, as a record names them. */
  get credits() { return this.line.agents ?? this.#credited("name"); }

  /** The same, as the page calls them. */
  get titles() { return distinct(this.line.agents?.map((name) => this.titleOf(name)) ?? this.#credited("title")); }

  /** If a seat changed hands, the {name, title} of whoever made each move. Otherwise none. */
  get authors() {
    const { credited, authors } = this.line;
    if (credited) return credited.map((name) => ({ name, title: this.titleOf(name) }));
    const { credits } = this;
    return authors.some(({ player, name }) => name !== credits[player]) ? authors : [];
  }

  /** The agents of a record just left whom the server does not offer, until a person moves. */
  get absentees() {
    const agents = this.origin?.line.agents;
    if (!agents || this.lastStepByPerson >= this.line.origin.step) return [];
    return [...new Set(agents)].filter((name) => this.#choiceFor(name) === null);
  }

  /** All that `resume` needs, and what to know it by. */
  get state() {
    const { line, step, seats, paused, isUnplayed } = this;
    return { line, step, seats, paused, isUnplayed, board: this.view.board, label: this.titles.join(" vs ") };
  }

  isPerson(player) {
    return this.names[player] === this.#menu.human;
  }

  /** A record's name for a player, with levels by their numbers unless the menu has their names. */
  titleOf(name) {
    return joined(partsOf(name).map((part) => {
      const choice = this.#choiceFor(part);
      return typeof choice === "number" ? `Level ${choice + 1}` : part;
    }));
  }

  /** Waits for as long as the server does not answer. Resolves to whether it took the line. */
  resume(state) {
    if (!state.seats) this.#freshId = state.line.id;
    return this.#enqueue(() => insist(() => this.#enter(state)));
  }

  /** Shows the start of another game. Resolves to whether it could be shown. */
  load(line) {
    return this.#command(() => this.#replace({ line, seats: this.seats }));
  }

  /** The same game from the start, with these `choices` in the seats. */
  rematch(choices) {
    const seats = [...choices, ...this.seats.slice(choices.length)];
    this.#command(() => this.isOver && this.#replace({ line: newLine(this.line.game, this.line.options), seats }));
  }

  /** Brings back one of `earlier`, as it was left. */
  restore(state) {
    this.#command(() => this.earlier.includes(state) && this.#replace(state));
  }

  /** Adds a state to `earlier`, if anything was played in it or another line began there. */
  shelve(state) {
    const isOrigin = [this, ...this.earlier].some(({ line }) => line?.origin?.id === state.line.id);
    if (state.isUnplayed && !isOrigin) return;
    this.earlier = [{ ...state, leftAt: Date.now() }, ...this.earlier].slice(0, MOST_EARLIER);
  }

  play(move) {
    // A click out of turn must not interrupt an agent. One that is queued may yet be in turn.
    if (!this.isPersonsTurn && !this.isBusy) return;
    const isGone = () => this.view.extra_actions.includes(move) && !this.view.legal.includes(move);
    this.#command(() => this.isPersonsTurn && !isGone() && this.#extend(move));
  }

  /** `target` maps the step shown to the one wanted, so that quick presses add up. */
  goTo(target) {
    return this.#command(() => {
      const step = Math.max(0, Math.min(target(this.step), this.line.moves.length));
      return step !== this.step && this.#show(this.line, step);
    });
  }

  undo() {
    this.#command(async () => {
      if (!this.canUndo) return;
      const target = this.#undoTarget();
      if (this.origin && target < this.line.origin.step) return this.#showOrigin();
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

  /** Where only agents played, the person takes the seat that is to move. */
  playFromHere() {
    this.#command(async () => {
      if (this.isLive || this.isOver) return;
      const { line: { id, agents, credited }, step } = this;
      const authors = this.line.authors ?? this.view.movers.map((player, at) => {
        const name = credited[at] ?? agents[player];
        return { player, name, title: this.titleOf(name) };
      });
      const hadPeople = this.names.some((name) => this.#choiceFor(name) === this.#menu.human);
      const line = cutAt({ ...this.line, id: newId(), authors, origin: { id, step } }, step);
      await this.#replace({ line, step, seats: agents ?? this.seats });
      if (!hadPeople) this.#seat(this.view.player, this.#menu.human);
    });
  }

  /** Returns to where the latest "Play from here" began. */
  backToOrigin() {
    this.#command(() => this.origin && this.#showOrigin());
  }

  togglePause() {
    this.#command(() => { this.paused = !this.paused; });
  }

  seat(player, choice) {
    this.#command(() => this.#seat(player, choice));
  }

  #seat(player, choice) {
    this.seats = Object.assign([...this.seats], this.choices, { [player]: choice });
    this.paused = false;
  }

  /** The {name, title} of whoever sits in each seat. */
  #sitters() {
    const { levels, agents, default_agent: fallback } = this.view;
    return this.choices.map((choice) => {
      if (typeof choice === "number") {
        const level = Math.min(choice, levels.length - 1);
        return { name: levels[level].agent, title: `Level ${level + 1}` };
      }
      const name = choice === this.#menu.human || agents.includes(choice) ? choice : fallback;
      return { name, title: name };
    });
  }

  /** The `field` of all who have moved for each seat, or else of whoever sits there. */
  #credited(field) {
    return this.#sitters().map((sitter, seat) => {
      const authors = this.line.authors.filter(({ player }) => player === seat);
      return joined(authors.map((author) => author[field] ?? author.name)) || sitter[field];
    });
  }

  /** The choice in the seats' menus that a name stands for, or null. */
  #choiceFor(name) {
    const latest = partsOf(name).at(-1).replace(/ #\d+$/, ""); // an arena numbers its copies
    const named = [this.#menu.human, ...this.#menu.agents].find((one) => [name, latest].includes(one));
    const level = levelOf(latest, this.view.levels);
    return named ?? (level < 0 ? null : level);
  }

  #originOf({ origin }) {
    return origin && this.earlier.find(({ line }) => line.id === origin.id);
  }

  /** Before a person's last step; or, with only agents playing, before the last of all. */
  #undoTarget() {
    return this.hasPeople ? this.lastStepByPerson : this.step - 1;
  }

  async #extend(move) {
    const { line, state, view: { player } } = this;
    await this.#show(extended(line, move, { player, ...this.#sitters()[player] }), this.step + 1);
    if (departs(line, move)) this.shelve({ ...state, line: redone(line), step: line.undone.moves.length });
  }

  /** Rolls that were made since then will follow there too. */
  #showOrigin() {
    const [{ origin }, { rolls }] = [this, this.line];
    return this.#replace(startsWith(rolls, origin.line.rolls) ? { ...origin, line: { ...origin.line, rolls } } : origin);
  }

  async #replace(next) {
    const { state } = this;
    await this.#enter(next);
    this.earlier = this.earlier.filter(({ line }) => line.id !== next.line.id);
    this.shelve(state);
    this.#freshId = next.leftAt ? null : next.line.id;
  }

  /** A person stands in for any agent that is not on offer. */
  async #enter({ line, step = 0, seats = this.#menu.start.seats, paused = false }) {
    await this.#show(line, step);
    this.seats = seats.map((seat) => (typeof seat === "number" ? seat : this.#choiceFor(seat) ?? this.#menu.human));
    this.paused = paused;
  }

  /** Changes nothing unless the server accepts the line. */
  async #show(line, step) {
    this.view = await ask("view", line, step);
    const result = step === line.moves.length ? this.view.result : line.result;
    this.line = { ...line, rolls: this.view.rolls, result };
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

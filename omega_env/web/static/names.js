// What players are called. In a record, several who shared a seat are written "human + greedy".

const JOINT = " + ";

/** One name for all of these, each once, with the latest last. */
export function joined(names) {
  const latestFirst = names.flatMap((name) => name.split(JOINT)).reverse();
  return [...new Set(latestFirst)].reverse().join(JOINT);
}

export const partsOf = (name) => name.split(JOINT);

/** Players of one name are told apart by their seats, as in `omega analyse`. */
export function distinct(names) {
  const isShared = (name) => names.indexOf(name) !== names.lastIndexOf(name);
  const numbered = (name, seat) => `${name} ${/\d$/.test(name) ? "in seat " : ""}${seat + 1}`;
  return names.map((name, seat) => (isShared(name) ? numbered(name, seat) : name));
}

/** The place of an agent among a game's levels, from 0, or -1. */
export const levelOf = (name, levels) => levels.findIndex(({ agent }) => agent === name);

export const countSteps = ({ length }) => `${length} step${length === 1 ? "" : "s"}`;

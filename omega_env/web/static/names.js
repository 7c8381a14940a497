// What players are called. In a record, several who shared a seat are written "human + greedy".

const JOINT = " + ";

/** One name for all of these, each once, with the latest last. */
export function joined(names) {
  const latestFirst = names.flatMap((name) => name.split(JOINT)).reverse();
  return [...new Set(latestFirst)].reverse().join(JOINT);
}

export const latestOf = (name) => name.split(JOINT).at(-1);

/** Players of one name are told apart by their seats, as in `omega analyse`. */
export function distinct(names) {
  const isShared = (name) => names.indexOf(name) !== names.lastIndexOf(name);
  return names.map((name, seat) => (isShared(name) ? `${name} ${seat + 1}` : name));
}

/** The place of an agent among a game's levels, from 0, or -1. */
export const levelOf = (name, levels) => levels.findIndex(({ agent }) => agent === name);

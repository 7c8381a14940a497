// Who played a seat. In a record, several who shared one are written "human + greedy".

const JOINT = " + ";

/** One name for all of these, each once, with the latest last. */
export function joined(names) {
  const latestFirst = names.flatMap((name) => name.split(JOINT)).reverse();
  return [...new Set(latestFirst)].reverse().join(JOINT);
}

export const latestOf = (name) => name.split(JOINT).at(-1);

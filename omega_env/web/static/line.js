// A line is one game's moves: {id, game, options, moves, rolls, opening, result}, and one of:
// - {authors}, the {player, name, title} of whoever made each move. After Undo it has {undone},
//   the {moves, authors, result} that it had before, and after "Play from here" it has {origin},
//   the {id, step} of the line that it left;
// - from a record, {number, agents, credited, forfeit}. If a seat changed hands, `credited` has a
//   name for each move.
// A record's games, and the lines that leave them, have the {id, name} of the file as their {source}.
// A line's rolls outlive the moves that are undone, so undoing never rolls the die anew.
// These functions make new lines, and change none.

export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

export const newLine = (game, options) => ({ id: newId(), game, options, moves: [], rolls: [], authors: [] });

/** With the moves that were undone put back. */
export const redone = (line) => ({ ...line, ...line.undone, undone: null });

/** The first `step` moves, as a game that can be played on. */
export function cutAt({ id, game, options, moves, rolls, opening = 0, authors, origin, source }, step) {
  const kept = { moves: moves.slice(0, step), authors: authors.slice(0, step) };
  return { id, game, options, rolls, opening, origin, source, ...kept };
}

/** At any `step` up to the end of the undone moves, with those after it left to redo. */
export function rewound(line, step) {
  const { moves, authors, result } = redone(line);
  return { ...cutAt(redone(line), step), undone: step < moves.length ? { moves, authors, result } : null };
}

/** Whether playing `move` would leave the undone moves behind. */
export const departs = ({ moves, undone }, move) => Boolean(undone) && undone.moves[moves.length] !== move;

export function extended(line, move, author) {
  const [moves, authors] = [[...line.moves, move], [...line.authors, author]];
  if (departs(line, move)) return { ...line, id: newId(), moves, authors, opening: openingOf(line), undone: null };
  const undone = line.undone?.moves.length > moves.length
    ? { ...line.undone, authors: line.undone.authors.with(line.moves.length, author) }
    : null;
  return { ...line, moves, authors, opening: line.undone ? line.opening : openingOf(line), undone };
}

/** How many of the first `step` moves were an arena's random ones. */
export const openingOf = ({ opening = 0, moves }, step = moves.length) => Math.min(opening, step);

export const startsWith = (whole, start) => start.every((item, at) => whole[at] === item);

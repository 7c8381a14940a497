// A line is one game's moves: {game, options, moves, rolls, opening}, and one of:
// - {authors}, who made each move. After Undo it has {undone}, the {moves, authors} that it had
//   before, and after "Play from here" it has {origin}, the state that it left;
// - from a record, {number, agents, forfeit}.
// Its rolls outlive the moves that are undone, so undoing never rolls the die anew.
// These functions make new lines, and change none.

export const newLine = (game, options) => ({ game, options, moves: [], rolls: [], authors: [] });

/** With the moves that were undone put back. */
export const redone = (line) => ({ ...line, ...line.undone, undone: null });

/** The first `step` moves, as a game that can be played on. */
export function cutAt({ game, options, moves, rolls, opening = 0, authors, origin }, step) {
  const kept = { moves: moves.slice(0, step), authors: authors.slice(0, step) };
  return { game, options, rolls, opening, origin, ...kept };
}

/** At any `step` up to the end of the undone moves, with those after it left to redo. */
export function rewound(line, step) {
  const { moves, authors } = redone(line);
  return { ...cutAt(redone(line), step), undone: step < moves.length ? { moves, authors } : null };
}

/** Whether playing `move` would leave the undone moves behind. */
export const departs = ({ moves, undone }, move) => Boolean(undone) && undone.moves[moves.length] !== move;

export function extended(line, move, author) {
  const [moves, authors] = [[...line.moves, move], [...line.authors, author]];
  const hasMoreToRedo = !departs(line, move) && line.undone?.moves.length > moves.length;
  const opening = departs(line, move) || !line.undone ? openingOf(line) : line.opening;
  return { ...line, moves, authors, opening, undone: hasMoreToRedo ? line.undone : null };
}

/** How many of the first `step` moves were an arena's random ones. */
export const openingOf = ({ opening = 0, moves }, step = moves.length) => Math.min(opening, step);

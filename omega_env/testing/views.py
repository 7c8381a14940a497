"""What must hold of the ways in which a position is shown: planes, symmetries and pictures."""

import numpy as np

from omega_env.batching.planes import FEATURES, observer_for
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.row import PLAYER, WINNER
from omega_env.drawing.svg import to_svg
from omega_env.errors import InputError
from omega_env.testing.traces import Step, Trace, replay

_PICTURES = 4  # of each game, since they are slow to draw


def check_planes(trace: Trace) -> None:
    game, observer = trace.game, observer_for(trace.game, FEATURES)
    is_cell = np.isin(np.arange(game.grid.squares), game.grid.square_of).reshape(game.grid.shape)
    low, high = np.array([(plane.low, plane.high) for plane in observer.planes]).T
    for player in range(game.players):
        seen = observer.observations(trace.rows, np.full(len(trace.rows), player))
        is_wrong = np.where(is_cell[..., None], (seen < low) | (seen > high), seen != 0)
        for index, *square, depth in np.argwhere(is_wrong)[:1].tolist():
            plane = observer.planes[depth]
            trace.require(
                False,
                f"the plane {plane.name!r} holds {seen[index, *square, depth]}, and must hold "
                f"from {plane.low} to {plane.high} on the board and 0 off it",
                index,
            )


def check_symmetries(trace: Trace) -> None:
    game, observer = trace.game, observer_for(trace.game, FEATURES)
    planes, masks = observer.observe(trace.rows)
    for symmetry, image in enumerate(game.symmetries.tolist()):
        steps = (step if step.is_roll else Step(image[step.number]) for step in trace.steps)
        turned = replay(game, steps)
        promise = f"symmetry {symmetry} must not change the"
        trace.require(turned is not None, f"{promise} legal actions")
        assert turned is not None
        turned_planes, turned_masks = observer.observe(turned.rows)
        for what, found, wanted in [
            ("legal actions", turned_masks, game.transform_actions(masks, symmetry)),
            ("mover or the result", *(one.rows[:, PLAYER : WINNER + 1] for one in (turned, trace))),
            ("observations", turned_planes, game.transform_planes(planes, symmetry)),
        ]:
            for index in np.argwhere(found != wanted)[:1, 0].tolist():
                trace.require(False, f"{promise} {what}", index)
        is_same = game.colour_scores(turned.rows[-1]) == game.colour_scores(trace.rows[-1])
        trace.require(is_same, f"{promise} scores")


def check_pictures(trace: Trace) -> None:
    game = trace.game
    for index in np.linspace(0, len(trace.steps), _PICTURES, dtype=int).tolist():
        position = Position(game, trace.rows[index].copy())
        scene = position.scene()
        shown = [cell.colour for cell in scene.cells]
        trace.require(shown == position.board.tolist(), "the scene must show every cell", index)
        trace.require(scene.status and to_svg(scene), "the scene needs a status", index)
        for action in np.flatnonzero(position.action_mask() == 0)[:1].tolist():
            trace.require(str(position.refusal(action)), "a refusal needs a reason", index)
        # `arrange` may refuse a finished game, and a game need not read diagrams at all.
        if not position.is_over and type(game).arrange is not Game.arrange:
            try:
                board = Position.from_diagram(game, str(position)).board
            except InputError as error:
                trace.require(False, f"its own diagram must be read back: {error}", index)
            trace.require(np.array_equal(board, position.board), "arrange must keep a board", index)

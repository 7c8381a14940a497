"""Throws wrong types, shapes, boards and sizes at every public name. A script: FIRST LAST.

It is meant to run with numba's bounds checks on. Any Python error is an acceptable answer to
nonsense. A fault is an error from compiled code, a kernel compiled for a new type, or a crash.
"""

import contextlib
import copy
import faulthandler
import inspect
import io
import random
import sys
import warnings

import gymnasium
import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError

import omega_env
from omega_env import Batch, Dice, Game, Position, Positions, make_agent, make_batch, make_game
from omega_env.agents import BatchAgent, policy_agent
from omega_env.core import flow
from omega_env.core.grid import Grid
from omega_env.envs.aec import BoardGameEnv

GAMES = [
    make_game("omega", size=2),
    make_game("omega", size=4, pie_rule=True),
    make_game("omega", size=3, players=4),
    make_game("omega", shape="rhombus", size=16),
    make_game("oomw", size=3),
    make_game("oomw", max_turns=4),
]
NUMBERS = [-(2**70), -(2**31), -1, 0, 1, 2, 3, 7, 19, 272, 2**40, 2**63, 0.5, np.nan, np.inf]
WORDS = ["", "a1", "swap", "omega", "oomw", "random", "features", "margin", "raise", "...\n...\n"]
DTYPES = [np.int8, np.int16, ">i2", np.int64, np.uint64, np.float32, bool, object]


def clueless(observations, masks):
    return np.zeros(masks.shape), np.zeros(len(masks))


def position_of(game, rng):
    position, dice = Position(game), Dice(0)
    for _ in range(rng.choice([0, 1, 2, 5, 9, 40])):
        if position.needs_roll:
            position.roll(dice=dice)
        elif not position.is_over:
            position.play(rng.choice(position.legal_actions()), roll=False)
    return position


def started(env):
    env.reset(seed=0)
    return env


def batch_of(game, rng):
    switches = {key: rng.random() < 0.5 for key in ("features", "autoreset", "chance_nodes")}
    return started(make_batch(game, 3, shaped=True, **switches))


def spoiled(array, rng):
    """An array that is nearly right."""
    array = np.array(array)
    for _ in range(rng.choice([0, 1, 1, 2])):
        match rng.randrange(6) if array.size and array.ndim else None:
            case 0 | 1 | 2 if array.dtype.kind in "iu":
                lane = array[(0,) * (array.ndim - 1)]
                at = rng.randrange(min(len(lane), rng.choice([16, 10**6])))
                lane[at] = np.array(rng.choice([-30_000, -2, -1, 0, 1, 2, 5, 99, 30_000])).astype(
                    array.dtype
                )
            case 3:
                array = array.astype(rng.choice(DTYPES))
            case 4:
                array = rng.choice([array[1:], array[..., 1:], array[None], array[:0], array.T])
                array = array.copy()
    return rng.choice([array, array, np.broadcast_to(array, array.shape), np.asfortranarray(array)])


def plausible(name, game, rng):
    """What a parameter or attribute with this name usually holds, perhaps for another board."""
    game = game if rng.random() < 0.7 else rng.choice(GAMES)
    position = position_of(game, rng)
    makers = {
        "game": lambda: game,
        "position": lambda: position,
        "positions": lambda: rng.choice([[position] * 2, batch_of(game, rng)]),
        "row": lambda: spoiled(position.row, rng),
        "rows": lambda: spoiled([position.row] * 3, rng),
        "streams": lambda: spoiled(np.ones((3, 1), np.uint64), rng),
        "stream": lambda: spoiled(np.ones(1, np.uint64), rng),
        "board": lambda: spoiled(position.board, rng),
        "diagram": lambda: str(position),
        "states": lambda: spoiled(batch_of(game, rng).get_state(), rng),
        "actions": lambda: spoiled([rng.randrange(game.actions) for _ in range(3)], rng),
        "action": lambda: rng.randrange(game.actions),
        "moves": lambda: rng.sample(range(game.actions), 3),
        "planes": lambda: spoiled(position.observation(), rng),
        "values": lambda: spoiled(position.action_mask(), rng),
        "dice": lambda: Dice(0),
        "agent": lambda: "player_1",
        "options": lambda: {
            key: plausible(key, game, rng)
            for key in rng.sample(["position", "moves", "diagram", "rolls", "reset_mask"], 1)
        },
    }
    if name in makers and rng.random() < 0.8:
        return makers[name]()
    return rng.choice(
        [
            lambda: rng.choice(NUMBERS),
            lambda: rng.randrange(4),
            lambda: rng.choice([*WORDS, None, True, (), {}, [[1], [1, 2]], object()]),
            lambda: spoiled(rng.choices([-1, 0, 1, 2, 3, 9], k=rng.choice([1, 3, 3, 5])), rng),
            lambda: makers[rng.choice(sorted(makers))](),
        ]
    )()


def vector_of(game, rng):
    return started(gymnasium.make_vec("omega_env/Omega-v0", 3, game=game, features=True))


def agent_of(game, rng):
    name = rng.choice(["random", "greedy", "heuristic:temperature=1", "mcts:9", "solver:9", None])
    return make_agent(name, 0) if name else policy_agent(clueless, simulations=rng.choice([0, 4]))


SUBJECTS = [
    lambda game, rng: make_game(game.name, **game.options),
    lambda game, rng: make_game(game.name, **game.options).grid,
    lambda game, rng: Dice(0),
    position_of,
    lambda game, rng: Positions([position_of(game, rng) for _ in range(3)]),
    agent_of,
    batch_of,
    lambda game, rng: started(BoardGameEnv(game, features=True, shaped=True)),
    lambda game, rng: started(gymnasium.make("omega_env/Omega-v0", game=game).unwrapped),
    vector_of,
]
MAKERS = [Position, Positions, Dice, Grid, Batch, BoardGameEnv, make_batch, make_game, make_agent]


def use(subject, game):
    """Carry on as if nothing had happened, which is when a bad value would do its harm."""
    if isinstance(subject, Game):
        use(Position(subject), subject)
    elif isinstance(subject, Position):
        subject.action_mask(), subject.observation(True), subject.scores()
        dice = Dice(0)
        while not subject.is_over and subject.game.cells < 50:
            subject.roll(dice=dice) if subject.needs_roll else subject.play(
                subject.legal_actions()[0], roll=False
            )
    elif isinstance(subject, Positions):
        subject.observations(True), subject.margins(), subject.action_masks()
    elif isinstance(subject, Dice):
        Position(GAMES[-1]).roll(dice=subject)
    elif isinstance(subject, BatchAgent):
        position = Position(game).follow([], [1, 2, 3] if game.faces else [])[0]
        subject.act(position), subject.analyse(position)
    elif isinstance(subject, BoardGameEnv):
        for _ in subject.agent_iter(20):
            seen, _, *ends, _ = subject.last()
            subject.step(None if any(ends) else seen["action_mask"].argmax())
    elif isinstance(subject, Batch):
        for _ in range(20):
            subject.step(make_agent("random", 0).act_batch(subject))
    elif hasattr(subject, "action_masks"):
        for _ in range(10):
            subject.step(subject.action_masks().argmax(axis=-1))


def call(function, game, rng, log):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return None
    named = [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    chosen = [one for one in named if one.default is one.empty or rng.random() < 1.5 / len(named)]
    given = {one.name: plausible(one.name, game, rng) for one in chosen}
    if function in (make_game, make_batch, BoardGameEnv) and rng.random() < 0.5:
        option = rng.choice(["size", "players", "shape", "board_map", "columns", "max_turns"])
        given |= {"game": game.name, option: plausible(option, game, rng)}
    log.append(f"{getattr(function, '__qualname__', function)}(**{given!r})")
    by_place = [given.pop(one.name) for one in chosen if one.kind is one.POSITIONAL_ONLY]
    return function(*by_place, **given)


def misuse(subject, game, rng, log):
    name = rng.choice([name for name in dir(subject) if not name.startswith("_")])
    found = getattr(subject, name)
    if callable(found) and rng.random() < 0.95:
        use(call(found, game, rng, log), game)
    elif isinstance(found, np.ndarray) and rng.random() < 0.5:
        at, value = rng.randrange(min(found.size, 20)), rng.choice([-9, 3, 99])
        log.append(f"{type(subject).__name__}.{name}: element {at} = {value}")
        found.flat[at] = value
    elif isinstance(found, Position) and rng.random() < 0.7:
        misuse(found, game, rng, log)  # it may be the one that its owner plays on
    else:
        is_array = isinstance(found, np.ndarray) and rng.random() < 0.5
        value = spoiled(found, rng) if is_array else plausible(name, game, rng)
        log.append(f"{type(subject).__name__}.{name} = {value!r}")
        setattr(subject, name, value)


def is_from_compiled_code(error):
    texts = ("index is out of bounds", "can't unbox", "No matching definition")
    return isinstance(error, NumbaError | SystemError) or str(error).startswith(texts)


def kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("omega_env")]
    return {one for m in modules for one in vars(m).values() if isinstance(one, Dispatcher)}


def overloads(every_kernel):
    """The signatures beyond the first that a kernel has for one game."""
    extra = set()
    for kernel in every_kernel:
        seen = set()
        for signature in kernel.signatures:
            rules = tuple(str(one) for one in signature if str(one).startswith("Rules"))
            if rules in seen:
                extra.add(f"{kernel.__name__}{signature}")
            seen.add(rules)
    return extra


def trial(seed):
    """What was done, and the errors that came from compiled code."""
    rng, log, errors = random.Random(seed), [], []
    game = rng.choice(GAMES)
    if rng.random() < 0.15:
        steps = [lambda: use(call(rng.choice(MAKERS), game, rng, log), game)]
    else:
        subject = rng.choice(SUBJECTS)(game, rng)
        steps = [
            lambda: misuse(subject, game, rng, log),
            lambda: use(copy.deepcopy(subject), game) if rng.random() < 0.1 else None,
            lambda: use(subject, game),
        ]
    for step in steps:
        try:
            step()
        except Exception as error:
            if is_from_compiled_code(error):
                errors.append(f"{type(error).__name__}: {error}"[:80])
    return log, errors


def main(first, last):
    faulthandler.enable()
    warnings.simplefilter("ignore")
    np.set_printoptions(threshold=40, edgeitems=16)
    try:
        flow.first_illegal(GAMES[0].rules, GAMES[0].start()[None], np.zeros(0, np.int64))
        sys.exit("bounds are not being checked")
    except IndexError as error:
        assert is_from_compiled_code(error)
    for game in GAMES[0], GAMES[-1]:  # so that the kernels' proper types are known
        for make in SUBJECTS:
            with contextlib.suppress(omega_env.InputError):  # as for a step past the end
                use(make(game, random.Random(0)), game)

    every_kernel, faults = kernels(), 0
    known = overloads(every_kernel)
    for seed in range(first, last):
        print(seed, end="\r", file=sys.stderr)  # the last of these is the trial that crashed
        with contextlib.redirect_stdout(io.StringIO()):
            log, errors = trial(seed)
        errors += sorted(overloads(every_kernel) - known) if seed % 25 == 24 else []
        known |= set(errors)
        if errors:
            faults += 1
            print(f"trial {seed}:", " ".join(str(log).split())[:300], "->", errors[0])
    print(f"{faults} faults in {last - first} trials of {omega_env.__name__}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Train sb3-contrib's MaskablePPO by self-play, with the best network for the game."""

import contextlib

from common import MATCH_SEED, parse_flags, report

import omega_env
from omega_env.arena import play_match
from omega_env.ladder import rate
from omega_training.adapters.sb3 import SelfPlay, as_agent, make_model


def main() -> None:
    flags = parse_flags(__doc__, steps=200_000)
    model = make_model(flags.game, seed=flags.seed)
    untrained = as_agent(model)
    model.learn(flags.steps, callback=SelfPlay())
    trained = as_agent(model)
    for who, agent in {"Untrained": untrained, "Trained": trained}.items():
        match = play_match(flags.game, agent, "heuristic", flags.games, MATCH_SEED)
        report(who, [1] * match.wins + [0] * match.draws + [-1] * match.losses, "heuristic")
    with contextlib.suppress(omega_env.InputError):  # not every board has a ladder
        print(f"Rating: {rate(trained, flags.game, seed=MATCH_SEED).rating:.0f}")


if __name__ == "__main__":
    main()

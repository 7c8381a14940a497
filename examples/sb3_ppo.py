"""Train sb3-contrib's MaskablePPO by self-play, with the best network for the game."""

from common import parse_flags, report_match, report_rating

from omega_training.adapters.sb3 import SelfPlay, as_agent, make_model


def main() -> None:
    flags = parse_flags(__doc__, steps=200_000)
    model = make_model(flags.game, seed=flags.seed)
    report_match("Untrained", as_agent(model), flags)
    model.learn(flags.steps, callback=SelfPlay())
    report_match("Trained", as_agent(model), flags)
    report_rating(as_agent(model), flags.game)


if __name__ == "__main__":
    main()

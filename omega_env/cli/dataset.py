"""Make a Minari dataset from fresh games or from a record.

Each seat of each game is an episode. Minari keeps datasets in ~/.minari/datasets, or in the
folder that the variable MINARI_DATASETS_PATH names.
"""

import argparse
import json

from omega_env._utils.text import counted
from omega_env.cli import arguments as shared
from omega_env.cli.arena import record_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", help="the dataset's name and version, as in omega/expert-v0")
    parser.add_argument(
        "agents", nargs="*", metavar="AGENT", help=f"one plays itself; {shared.AGENT_HELP}"
    )
    parser.add_argument(
        "--record",
        type=shared.user_path,
        metavar="FILE",
        help="take the games from this record or arena's folder, in place of agents",
    )
    parser.add_argument(
        "--games", type=int, metavar="N", help="for each pair or table (default: 1,000)"
    )
    shared.add_variety_arguments(parser, default_seed=None)
    parser.add_argument("--only", metavar="AGENT", help="keep only this agent's episodes")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing dataset")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    shared.add_pickle_argument(parser)
    group = parser.add_argument_group("observations")
    group.add_argument("--features", action="store_true", help="add the feature planes")
    group.add_argument("--planes", metavar="NAME", help="observe these registered planes")
    group.add_argument("--flat", action="store_true", help="store flat float vectors")
    shared.add_game_arguments(parser)
    shared.add_pool_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from omega_env.arena.entrants import enter_all
    from omega_env.arena.run_folders import log_weights
    from omega_env.datasets import make_dataset

    with shared.stdout_to_stderr():
        entrants = enter_all(args.agents, args.allow_pickle)
    game, record = None, args.record and record_file(args.record)
    if entrants or args.game or shared.given_options(args):
        game = shared.game_for_agents(args, (one.agent for one in entrants.values()))
    given = {"dataset_id": args.id, "agents": entrants or None, "game": game, "record": record}
    dataset = shared.call_with_flags(make_dataset, args, "games", **given)
    log_weights(*args.agents)

    folder = dataset.storage.data_path.parent
    episodes, steps = dataset.total_episodes, int(dataset.total_steps)
    if args.json:
        fields = {"id": args.id, "path": str(folder), "episodes": episodes, "steps": steps}
        print(json.dumps(fields))
    else:
        print(f"Saved {counted(episodes, 'episode')} of {counted(steps, 'step')} in {folder}")
        print(f"Load them with: minari.load_dataset({args.id!r})")

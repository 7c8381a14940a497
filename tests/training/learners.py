"""The smallest config that takes each learner, with each network, through all that it does."""

from tests.training import runs

ALGORITHMS = ("ppo", "alphazero", "selfplay")
PAIRS = [(algorithm, network) for algorithm in ALGORITHMS for network in ("board", "graph")]

NETWORKS = {
    "board": {"channels": 8, "blocks": 2},
    "graph": {"name": "graph", "options": {"width": 16, "hops": 1}},
}
_SECTIONS = {
    "ppo": runs.SETTINGS["ppo"]["ppo"],
    "alphazero": runs.SETTINGS["alphazero"]["alphazero"],
    "selfplay": {
        "boards": [{"games": 11}, {"games": 5, "options": {"size": 2}}],
        **runs.LEVEL,
        "rollout": 8,
        "batch_size": 48,
        "curriculum": [{"opponents": {"self": 3, "random": 1}}],
    },
}


def config(algorithm, network):
    """Two iterations of 128 steps."""
    return {
        "algorithm": algorithm,
        "game": {"size": 3},
        "steps": 256,
        "learning_rate": 2e-3,
        "threads": 1,
        "precision": "float32",
        "network": NETWORKS[network],
        "evaluation": {"every": 10**6, "games": 2, "opponents": ["random"]},
        algorithm: _SECTIONS[algorithm],
    }

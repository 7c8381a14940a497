# Two-player Omega by self-play with the graph network: the quickest way to a strong agent.
algorithm: selfplay
game: {name: omega, size: 5}
steps: 1_700_000
learning_rate: {0: 4e-3, 30_000: 1.2e-2, 600_000: 1.2e-2, 1_700_000: 3e-4}
weight_decay: 0.03
checkpoint_every: 425_000
network: {name: graph, options: {width: 32, hops: 2, symmetric: true}}
evaluation: {every: 425_000, games: 100, opponents: [random, heuristic]}
selfplay:
  boards:
    - {games: 512}
    - {games: 64, options: {size: 9}, from_step: 850_000}
  entropy_weight: {0: 0.45, 1_700_000: 0.15}

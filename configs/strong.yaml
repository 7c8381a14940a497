# Two-player Omega by self-play with a larger graph network: stronger than fast, in about ten minutes.
algorithm: selfplay
game: {name: omega, size: 5}
steps: 10_000_000
learning_rate: {0: 3e-3, 50_000: 8e-3, 2_000_000: 8e-3, 10_000_000: 1e-4}
weight_decay: 0.04
checkpoint_every: 1_000_000
network: {name: graph, options: {width: 48, hops: 3, symmetric: true}}
evaluation: {every: 2_500_000, games: 200, opponents: [heuristic, pretrained]}
selfplay:
  entropy_weight: {0: 0.45, 10_000_000: 0.13}
  win_share: {4_000_000: 0, 10_000_000: 0.3}

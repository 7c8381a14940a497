# Two-player Omega by self-play with a deeper graph network: stronger than fast, in three times the steps.
algorithm: selfplay
game: {name: omega, size: 5}
steps: 5_000_000
learning_rate: {0: 3e-3, 50_000: 1e-2, 2_000_000: 1e-2, 5_000_000: 3e-4}
weight_decay: 0.03
checkpoint_every: 1_000_000
network: {name: graph, options: {width: 32, hops: 3}}
evaluation: {every: 1_000_000, games: 200, opponents: [heuristic, pretrained]}
selfplay:
  entropy_weight: {0: 0.45, 5_000_000: 0.13}
  win_share: {2_000_000: 0, 5_000_000: 0.3}

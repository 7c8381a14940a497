# Two-player Omega by self-play with a larger graph network: stronger than fast, in under ten minutes.
algorithm: selfplay
game: {name: omega, size: 5}
steps: 6_500_000
learning_rate: {0: 3e-3, 50_000: 8e-3, 2_000_000: 8e-3, 6_500_000: 2e-4}
weight_decay: 0.05
checkpoint_every: 1_000_000
network: {name: graph, options: {width: 48, hops: 3, symmetric: true}}
evaluation: {every: 1_625_000, games: 200, opponents: [heuristic, pretrained]}
selfplay:
  entropy_weight: {0: 0.45, 6_500_000: 0.13}
  win_share: {3_000_000: 0, 6_500_000: 0.3}

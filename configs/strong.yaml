# Two-player Omega by self-play with a wider graph network: about ten minutes on two cores.
algorithm: selfplay
game: {name: omega, size: 5}
steps: 5_000_000
learning_rate: {0: 2e-3, 50_000: 7e-3, 2_500_000: 7e-3, 5_000_000: 2e-4}
weight_decay: 0.04
checkpoint_every: 500_000
network: {name: graph, options: {width: 48, hops: 3}}
evaluation: {every: 1_000_000, games: 200, opponents: [heuristic, pretrained]}
selfplay:
  boards: [{games: 256}]
  rollout: 16
  entropy_weight: {0: 0.45, 5_000_000: 0.13}
  win_share: {2_000_000: 0, 5_000_000: 0.3}

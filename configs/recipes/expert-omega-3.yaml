# The start of expert for three-player Omega.
format: 1
algorithm: selfplay
game: {name: omega, size: 5, players: 3}
steps: 3_000_000
schedule_steps: 3_000_000
learning_rate: {0: 3e-3, 30_000: 1e-2, 1_000_000: 1e-2, 3_000_000: 2e-4}
weight_decay: 0.04
checkpoint_every: 1_000_000
network: {name: graph, options: {width: 48, hops: 2, symmetric: true}}
evaluation: {every: 1_500_000, games: 120, opponents: [heuristic, pretrained]}
selfplay:
  boards:
    - {games: 512}
    - {games: 192, options: {size: 8}, from_step: 800_000}
  entropy_weight: {0: 0.35, 3_000_000: 0.1}
  win_share: {1_000_000: 0, 3_000_000: 0.2}
  win_weight: 0.5

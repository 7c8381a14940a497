# The start of expert for two-player Omega, on several boards.
format: 1
algorithm: selfplay
game: {name: omega, size: 5}
steps: 44_000_000
schedule_steps: 44_000_000
learning_rate: {0: 3e-3, 100_000: 7e-3, 6_000_000: 6e-3, 44_000_000: 3e-5}
weight_decay: 0.025
checkpoint_every: 2_000_000
network: {name: graph, options: {width: 48, hops: 3, symmetric: true}}
evaluation: {every: 4_000_000, games: 200, opponents: [pretrained]}
selfplay:
  boards:
    - {games: 384}
    - {games: 64, options: {pie_rule: true}}
    - {games: 256, options: {size: 7}, from_step: 5_000_000}
    - {games: 64, options: {size: 10}, from_step: 12_000_000}
  rollout: 16
  batch_size: 1024
  entropy_weight: {0: 0.42, 44_000_000: 0.12}
  win_share: {6_000_000: 0, 44_000_000: 0.4}
  win_weight: 1

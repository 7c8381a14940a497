# Two-player Omega on several boards, with --init from a run of strong: the shipped expert.
algorithm: selfplay
game: {name: omega, size: 5}
steps: 5_600_000
learning_rate: {0: 1e-3, 100_000: 4e-3, 1_500_000: 4e-3, 5_600_000: 5e-5}
weight_decay: 0.05
checkpoint_every: 1_400_000
network: {name: graph, options: {width: 48, hops: 3, symmetric: true}}
evaluation: {every: 2_800_000, games: 200, opponents: [pretrained]}
selfplay:
  boards:
    - {games: 320}
    - {games: 128, options: {pie_rule: true}}
    - {games: 192, options: {size: 7}}
    - {games: 64, options: {size: 10}}
  rollout: 16
  batch_size: 1024
  entropy_weight: {0: 0.25, 5_600_000: 0.12}
  win_share: {0: 0.2, 5_600_000: 0.4}
  win_weight: 1

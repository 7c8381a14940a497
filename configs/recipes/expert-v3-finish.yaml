# The last stage of expert-v3 for two-player Omega, with --init from a run of expert-v3.
format: 1
algorithm: selfplay
steps: 3_500_000
schedule_steps: 3_500_000
learning_rate: {0: 1e-4, 100_000: 1e-3, 3_500_000: 2e-5}
weight_decay: 0.025
checkpoint_every: 500_000
evaluation: {every: 1_750_000, games: 400, opponents: [expert-v2]}
selfplay:
  boards:
    - {games: 448, options: {size: 5}}
    - {games: 32, options: {size: 5, pie_rule: true}}
    - {games: 96, options: {size: 7}}
    - {games: 64, options: {size: 10}}
  rollout: 32
  batch_size: 2048
  entropy_weight: {0: 0.1, 3_500_000: 0.04}
  win_share: 0.5
  win_weight: 1

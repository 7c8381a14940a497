# Two-player Omega on several boards, with --init from a run of strong: the shipped expert.
algorithm: selfplay
game: {name: omega, size: 5}
steps: 6_000_000
learning_rate: {0: 1e-3, 100_000: 5e-3, 1_500_000: 5e-3, 6_000_000: 5e-5}
weight_decay: 0.03
checkpoint_every: 1_000_000
network: {name: graph, options: {width: 32, hops: 3}}
evaluation: {every: 1_000_000, games: 200, opponents: [pretrained]}
selfplay:
  boards:
    - {games: 512}
    - {games: 256, options: {pie_rule: true}}
    - {games: 64, options: {size: 7}}
    - {games: 32, options: {size: 10}}
  rollout: 16
  batch_size: 1024
  entropy_weight: {0: 0.25, 6_000_000: 0.1}
  win_share: {0: 0.3, 6_000_000: 0.5}
  win_weight: 1

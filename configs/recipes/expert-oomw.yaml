# The start of expert for Oomw.
format: 1
algorithm: selfplay
game: {name: oomw}
steps: 2_500_000
schedule_steps: 2_500_000
learning_rate: {0: 2e-3, 30_000: 7e-3, 700_000: 7e-3, 2_500_000: 1e-4}
weight_decay: 0.03
checkpoint_every: 500_000
network: {name: graph, options: {width: 32, hops: 2}}
evaluation: {every: 500_000, games: 2000, opponents: [heuristic]}
selfplay:
  entropy_weight: {0: 0.15, 2_500_000: 0.03}
  win_share: {0: 0.5, 1_500_000: 0.9}
  win_weight: 2

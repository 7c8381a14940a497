# What omega exploit trains: expert's weights, tuned against one opponent.
format: 1
algorithm: selfplay
init: expert
steps: 1_000_000
schedule_steps: 1_000_000
learning_rate: {0: 1e-4, 50_000: 8e-4, 300_000: 8e-4, 1_000_000: 2e-5}
evaluation: {every: 250_000, games: 100, opponents: [heuristic]}
selfplay:
  curriculum: [{opponents: {heuristic: 1}}]
  entropy_weight: {0: 0.12, 1_000_000: 0.08}
  win_share: 0.5
  win_weight: 1

# What omega exploit trains: expert's weights, tuned against one opponent.
algorithm: selfplay
init: expert
steps: 1_000_000
learning_rate: {0: 3e-4, 50_000: 2e-3, 400_000: 2e-3, 1_000_000: 5e-5}
evaluation: {every: 250_000, games: 100, opponents: [heuristic]}
selfplay:
  curriculum: [{opponents: {heuristic: 1}}]
  entropy_weight: {0: 0.1, 1_000_000: 0.02}
  win_share: 0.5
  win_weight: 1

# The shipped expert-v3, for the game that the flags name: expert-v2, trained on.
format: 1
algorithm: selfplay
init: expert-v2
planes: groups
steps: 21_000_000
schedule_steps: 21_000_000
learning_rate: {0: 5e-4, 400_000: 5e-3, 4_000_000: 5e-3, 21_000_000: 3e-5}
weight_decay: 0.025
checkpoint_every: 1_000_000
evaluation: {every: 3_000_000, games: 200, opponents: [expert-v2]}
selfplay:
  boards:
    - {games: 448, options: {size: 5}}
    - {games: 64, options: {size: 5, pie_rule: true}}
    - {games: 128, options: {size: 7}}
    - {games: 32, options: {size: 10}}
  rollout: 16
  batch_size: 1024
  entropy_weight: {0: 0.26, 21_000_000: 0.1}
  win_share: {0: 0.2, 21_000_000: 0.5}
  win_weight: 1
variants:
  - when: {game: omega, players: [3, 4]}
    use:
      steps: 3_000_000
      selfplay.boards: [{games: 384, options: {size: 8}}, {games: 128, options: {size: 5}}]
      selfplay.entropy_weight: {0: 0.18, 21_000_000: 0.06}
      selfplay.win_share: {0: 0.1, 21_000_000: 0.35}
      selfplay.win_weight: 0.5
      evaluation: {every: 1_000_000, games: 120, opponents: [expert-v2]}
  - when: {game: omega, players: 4}
    use: {steps: 7_000_000, evaluation.every: 1_750_000}
  # Oomw is won by lines, so its groups say little.
  - when: {game: oomw}
    use:
      steps: 12_000_000
      planes: graph
      learning_rate: {0: 5e-4, 400_000: 3e-3, 21_000_000: 3e-5}
      selfplay.boards: [{games: 512}]
      selfplay.entropy_weight: {0: 0.08, 21_000_000: 0.03}
      selfplay.win_share: 0.9
      selfplay.win_weight: 2
      evaluation: {every: 4_000_000, games: 2000, opponents: [expert-v2]}

# Stronger than fast, for any game: a larger network, trained for longer. About fifteen minutes.
algorithm: selfplay
steps: 10_000_000
schedule_steps: 10_000_000
learning_rate: {0: 2e-3, 50_000: 8e-3, 1_000_000: 8e-3, 5_000_000: 3e-3, 10_000_000: 5e-5}
weight_decay: 0.04
checkpoint_every: 1_000_000
network: {name: graph, options: {width: 48, hops: 3, symmetric: true}}
evaluation: {every: 1_000_000, games: 400, opponents: [heuristic, expert-v2]}
selfplay:
  rollout: 16
  batch_size: 1024
  average_actions: true
  entropy_weight: {0: 0.5, 10_000_000: 0.15}
  value_weight: 3
  win_weight: 3
variants:
  # Another network may be too large for Shampoo, or lack win logits.
  - when: {network: graph}
    use: {optimiser: muon-shampoo, selfplay.win_share: {0: 0.1, 10_000_000: 0.5}}
  # Side 5 teaches most of what a larger board needs, for a fraction of the time.
  - when: {game: omega, network: graph, shape: hexagon, size: [6, 7, 8, 9, 10]}
    use:
      selfplay.boards: [{games: 512, options: {size: 5}}, {games: 128, from_step: 2_500_000}]
      evaluation.games: 120
  - when: {game: omega, network: graph, players: [3, 4]}
    use:
      selfplay.entropy_weight: {0: 0.38, 10_000_000: 0.1}
      selfplay.win_share: {0: 0, 10_000_000: 0.2}
      selfplay.win_weight: 1
  # With more players, side 5 has too few rounds to teach much about a larger board.
  - when: {game: omega, network: graph, shape: hexagon, players: [3, 4], size: [6, 7, 8, 9, 10]}
    use:
      steps: 6_000_000
      selfplay.boards:
        - {games: 512, options: {size: 5}, until_step: 1_500_000}
        - {games: 512, from_step: 1_500_000}
  # Oomw's steps cost more, and its margin says little about who wins.
  - when: {game: oomw}
    use:
      steps: 7_000_000
      network.options.symmetric: false
      selfplay.entropy_weight: {0: 0.15, 10_000_000: 0.03}
      selfplay.win_share: {0: 0.5, 6_000_000: 0.9}
      evaluation: {every: 700_000, games: 2000, opponents: [heuristic, expert-v2]}

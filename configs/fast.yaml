# The quickest way to a strong agent, for any game: self-play with the graph network. About two minutes.
algorithm: selfplay
steps: 1_700_000
schedule_steps: 1_700_000
learning_rate: {0: 2e-3, 25_000: 1.3e-2, 200_000: 1.3e-2, 850_000: 5e-3, 1_700_000: 1e-4}
weight_decay: 0.04
checkpoint_every: 425_000
network: {name: graph, options: {width: 32, hops: 2, symmetric: true}}
evaluation: {every: 212_500, games: 120, opponents: [random, heuristic]}
selfplay:
  rollout: 16
  batch_size: 1024
  average_actions: true
  entropy_weight: {0: 0.5, 1_700_000: 0.18}
  value_weight: 3
  win_weight: 3
variants:
  # Another network may be too large for Shampoo, or lack win logits.
  - when: {network: graph}
    use: {optimiser: muon-shampoo, selfplay.win_share: {0: 0.1, 1_700_000: 0.5}}
  # Some games on a large board make the weights good on every board.
  - when: {game: omega, network: graph, shape: hexagon, size: 5}
    use:
      selfplay.boards: [{games: 512}, {games: 64, options: {size: 9}, from_step: 850_000}]
  # Side 5 teaches most of what a larger board needs, for a fraction of the time.
  - when: {game: omega, network: graph, shape: hexagon, size: [6, 7, 8, 9, 10]}
    use:
      selfplay.boards: [{games: 512, options: {size: 5}}, {games: 64, from_step: 850_000}]
      evaluation: {every: 425_000, games: 60, opponents: [random, heuristic]}
  - when: {game: omega, network: graph, players: [3, 4]}
    use:
      selfplay.entropy_weight: {0: 0.38, 1_700_000: 0.1}
      selfplay.win_share: {0: 0, 1_700_000: 0.2}
      selfplay.win_weight: 1
  # With more players, side 5 has too few rounds to teach much about a larger board.
  - when: {game: omega, network: graph, shape: hexagon, players: [3, 4], size: [6, 7, 8, 9, 10]}
    use:
      steps: 1_150_000
      selfplay.boards:
        - {games: 512, options: {size: 5}, until_step: 566_000}
        - {games: 512, from_step: 566_000}
      evaluation.every: 290_000
  - when: {game: omega, network: graph, shape: hexagon, players: [3, 4], size: [9, 10]}
    use: {steps: 850_000}
  # Oomw's steps cost more, and its margin says little about who wins.
  - when: {game: oomw}
    use:
      steps: 1_200_000
      network.options.symmetric: false
      selfplay.entropy_weight: {0: 0.15, 1_700_000: 0.03}
      selfplay.win_share: {0: 0.5, 1_000_000: 0.9}
      evaluation: {every: 200_000, games: 240, opponents: [random, heuristic]}

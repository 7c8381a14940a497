# Stronger than fast, for any game: a larger network, trained for longer. About fifteen minutes.
extends: fast
steps: 10_000_000
schedule_steps: 10_000_000
learning_rate: {0: 2e-3, 50_000: 8e-3, 1_000_000: 8e-3, 5_000_000: 3e-3, 10_000_000: 5e-5}
checkpoint_every: 1_000_000
network: {options: {width: 48, hops: 3}}
evaluation: {every: 1_000_000, games: 400}
selfplay:
  boards: [{games: 512}]
  entropy_weight: {0: 0.5, 10_000_000: 0.15}
variants:
  - when: {game: [omega, oomw]}
    use: {evaluation.opponents: [heuristic, expert-v2]}
  - when: {game: omega, network: graph, shape: hexagon, size: [6, 7, 8, 9, 10]}
    use:
      selfplay.boards: [{games: 512, options: {size: 5}}, {games: 128, from_step: 2_500_000}]
      evaluation.games: 120
  - when: {game: omega, network: graph, players: [3, 4]}
    use:
      selfplay.entropy_weight: {0: 0.38, 10_000_000: 0.1}
  - when: {game: omega, network: graph, shape: hexagon, players: [3, 4], size: [6, 7, 8, 9, 10]}
    use:
      steps: 6_000_000
      selfplay.boards:
        - {games: 512, options: {size: 5}, until_step: 1_500_000}
        - {games: 512, from_step: 1_500_000}
  - when: {game: oomw}
    use:
      steps: 7_000_000
      selfplay.entropy_weight: {0: 0.15, 10_000_000: 0.03}
      selfplay.win_share: {0: 0.5, 6_000_000: 0.9}
      evaluation.every: 700_000
      evaluation.games: 2000
  - when: {init: true}
    use: {learning_rate: {0: 1e-4, 100_000: 2e-3, 3_000_000: 2e-3, 10_000_000: 2e-5}}

# The best settings that we know, under those of every config. What suits any algorithm, network and
# game is the default of its key in the schema.
steps: 1_700_000
schedule_steps: 1_700_000
variants:
  - when: {network: graph}
    use:
      network.options: {width: 32, hops: 2, symmetric: true}
      optimiser: muon-shampoo
      weight_decay: 0.04

  - when: {algorithm: selfplay}
    use:
      learning_rate: {0: 2e-3, 25_000: 1.3e-2, 200_000: 1.3e-2, 850_000: 5e-3, 1_700_000: 1e-4}
      checkpoint_every: 425_000
      evaluation: {every: 212_500, opponents: [random, heuristic]}
      selfplay.entropy_weight: {0: 0.5, 1_700_000: 0.18}
      selfplay.win_share: {0: 0.1, 1_700_000: 0.5}
  - when: {algorithm: selfplay, network: graph, init: false}
    use: {selfplay.ramp_steps: 400_000}
  # Some games on a large board make the weights good on every board.
  - when: {algorithm: selfplay, network: graph, game: omega, shape: hexagon, size: 5}
    use:
      selfplay.boards: [{games: 512}, {games: 64, options: {size: 9}, from_step: 850_000}]
  - when: {algorithm: selfplay, network: graph, game: omega, shape: hexagon, size: 5, players: 2}
    use: {steps: 1_200_000, evaluation.every: 300_000}
  # Side 5 teaches most of what a larger board needs, for a fraction of the time.
  - when: {algorithm: selfplay, network: graph, game: omega, shape: hexagon, size: [6, 7, 8, 9, 10]}
    use:
      selfplay.boards: [{games: 512, options: {size: 5}}, {games: 64, from_step: 850_000}]
      evaluation.every: 425_000
      evaluation.games: 60
  - when: {algorithm: selfplay, network: graph, game: omega, players: [3, 4]}
    use:
      selfplay.entropy_weight: {0: 0.38, 1_700_000: 0.1}
      selfplay.win_share: {0: 0, 1_700_000: 0.2}
      selfplay.win_weight: 1
  # With more players, side 5 has too few rounds to teach much about a larger board.
  - when: {algorithm: selfplay, network: graph, game: omega, shape: hexagon,
           players: [3, 4], size: [6, 7, 8, 9, 10]}
    use:
      steps: 1_150_000
      selfplay.boards:
        - {games: 512, options: {size: 5}, until_step: 566_000}
        - {games: 512, from_step: 566_000}
      evaluation.every: 290_000
  - when: {algorithm: selfplay, network: graph, game: omega, shape: hexagon,
           players: [3, 4], size: [9, 10]}
    use: {steps: 850_000}
  # Oomw's steps cost more, and its margin says little about who wins.
  - when: {algorithm: selfplay, game: oomw}
    use:
      steps: 1_200_000
      selfplay.entropy_weight: {0: 0.15, 1_700_000: 0.03}
      selfplay.win_share: {0: 0.5, 1_000_000: 0.9}
      evaluation.every: 200_000
      evaluation.games: 240
  - when: {network: graph, game: oomw}
    use: {network.options.symmetric: false}

  - when: {algorithm: [ppo, alphazero], network: graph}
    use:
      learning_rate: {0: 5e-3, 50_000: 1e-2, 400_000: 1e-2, 1_700_000: 1e-4}
  - when: {algorithm: ppo, network: graph}
    use:
      ppo.batch_size: 512
      ppo.gae_lambda: 0.5
      ppo.value_weight: 3
      ppo.entropy_weight: {0: 0.2, 1_700_000: 0.05}
  - when: {algorithm: ppo, network: graph, game: oomw}
    use:
      ppo.entropy_weight: {0: 0.04, 1_700_000: 0.02}
  - when: {algorithm: alphazero}
    use:
      alphazero: {simulations: 12, considered: 6, replay_size: 80_000, reuse: 2.5}
  - when: {algorithm: alphazero, init: false}
    use:
      alphazero.warm_start: {steps: 226_667, simulations: 400}

  # The rate for new weights would undo what trained ones know.
  - when: {init: true, network: graph}
    use:
      learning_rate: {0: 1e-4, 50_000: 2e-3, 500_000: 2e-3, 1_700_000: 2e-5}

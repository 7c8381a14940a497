# Learning from search, for any game: Gumbel AlphaZero. Some minutes.
algorithm: alphazero
steps: 900_000
schedule_steps: 900_000
checkpoint_every: 50_000
evaluation: {every: 150_000, games: 100, opponents: ["mcts:1000"]}
variants:
  # A few games on other boards make the weights good on those too.
  - when: {game: omega, shape: hexagon, size: 5, players: 2}
    use:
      alphazero.boards:
        - {games: 256}
        - {games: 32, options: {pie_rule: true}, from_step: 500_000}
        - {games: 12, options: {size: 7}}
        - {games: 4, options: {size: 10}}

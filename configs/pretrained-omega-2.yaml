# AlphaZero for two-player Omega, with --init from a run of alphazero: the agent pretrained.
algorithm: alphazero
game: {name: omega, size: 5}
steps: 900_000
schedule_steps: 900_000
learning_rate: {0: 3e-4, 50_000: 1.2e-3, 450_000: 1e-3, 900_000: 3e-5}
checkpoint_every: 50_000
network: {channels: 32, blocks: 3}
evaluation: {every: 150_000, games: 100, opponents: ["mcts:1000"]}
alphazero:
  boards:
    - {games: 128}
    - {games: 256, options: {pie_rule: true}}
    - {games: 16, options: {size: 7}}
    - {games: 6, options: {size: 10}}
  simulations: 16
  considered: 6
  games_at_once: 64
  replay_size: 100_000
  reuse: 2.5

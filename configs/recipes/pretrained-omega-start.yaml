# The start for pretrained-omega-2: AlphaZero with the network board.
format: 1
algorithm: alphazero
game: {name: omega, size: 5}
steps: 900_000
schedule_steps: 900_000
learning_rate: {0: 3e-3, 130_000: 2e-3, 600_000: 1e-3, 900_000: 1e-4}
checkpoint_every: 50_000
network: {channels: 32, blocks: 3}
evaluation: {every: 150_000, games: 100, opponents: ["mcts:1000"]}
alphazero:
  boards:
    - {games: 256}
    - {games: 32, options: {pie_rule: true}, from_step: 500_000}
    - {games: 12, options: {size: 7}}
    - {games: 4, options: {size: 10}}
  warm_start: {steps: 120_000, simulations: 400}
  simulations: 12
  considered: 6
  replay_size: 80_000
  reuse: 2.5

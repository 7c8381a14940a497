# The agent pretrained for three-player Omega.
format: 1
algorithm: alphazero
game: {name: omega, size: 5, players: 3}
steps: 250_000
schedule_steps: 250_000
learning_rate: {0: 3e-3, 60_000: 2e-3, 170_000: 1e-3, 250_000: 1e-4}
network: {channels: 32, blocks: 2}
evaluation: {every: 50_000, games: 600, opponents: [heuristic]}
alphazero:
  warm_start: {steps: 50_000, simulations: 400}
  simulations: 12
  considered: 6
  replay_size: 50_000
  reuse: 2.5

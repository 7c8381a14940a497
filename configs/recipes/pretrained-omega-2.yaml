# The agent pretrained for two-player Omega, with --init from a run of pretrained-omega-start.
extends: pretrained-omega-start
schedule_steps: 900_000
learning_rate: {0: 3e-4, 50_000: 1.2e-3, 450_000: 1e-3, 900_000: 3e-5}
alphazero:
  boards:
    - {games: 128}
    - {games: 256, options: {pie_rule: true}}
    - {games: 16, options: {size: 7}}
    - {games: 6, options: {size: 10}}
  warm_start: {steps: 0, simulations: 1000}
  simulations: 16
  games_at_once: 64
  replay_size: 100_000

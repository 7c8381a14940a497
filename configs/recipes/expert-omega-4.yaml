# The start of expert for four-player Omega.
extends: expert-omega-3
game: {players: 4}
steps: 2_600_000
schedule_steps: 2_600_000
learning_rate: {0: 3e-3, 30_000: 1e-2, 1_000_000: 1e-2, 2_600_000: 2e-4}
selfplay:
  boards:
    - {games: 512}
    - {games: 192, options: {size: 8}, from_step: 800_000}
  entropy_weight: {0: 0.35, 2_600_000: 0.1}
  win_share: {1_000_000: 0, 2_600_000: 0.2}

# PPO on the board of 271 cells, with --init from a run of quickstart.
# Superseded by: fast --size 10
game: {name: omega, size: 10}
steps: 200_000
schedule_steps: 200_000
# A slow start keeps what the first weights know while their values adjust to the larger board.
learning_rate: {0: 2e-5, 30_000: 3e-4, 200_000: 3e-5}
network: {channels: 32, blocks: 2}
evaluation: {every: 50_000, games: 100, opponents: [random, greedy, heuristic]}
ppo:
  envs: 16  # few, so that each rollout holds every stage of a game
  gae_lambda: 0.6
  entropy_weight: 0.002
  curriculum:
    - {from_step: 0, opponents: {greedy: 1, heuristic: 9}}

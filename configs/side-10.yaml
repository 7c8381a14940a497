# Two-player Omega on the standard board of 271 cells, with PPO.
# Superseded by: fast --size 10
game: {name: omega, size: 10}
steps: 400_000
schedule_steps: 400_000
learning_rate: {0: 3e-3, 150_000: 3e-3, 400_000: 3e-4}
network: {channels: 16, blocks: 1}
evaluation: {every: 100_000, games: 40, opponents: [random, greedy, heuristic]}
ppo:
  envs: 16  # few, so that each rollout holds every stage of a game
  batch_size: 128
  gae_lambda: 0.6
  curriculum:
    - {from_step: 0, opponents: {random: 1, greedy: 1}}
    - {from_step: 30_000, opponents: {greedy: 1, heuristic: 1}}
    - {from_step: 100_000, opponents: {greedy: 1, heuristic: 4}}

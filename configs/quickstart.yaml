# Two-player Omega on side 5: beats random and greedy in one to three minutes.
# Superseded by: fast
game: {name: omega, size: 5}
steps: 400_000
schedule_steps: 400_000
learning_rate: {0: 3e-3, 200_000: 3e-3, 400_000: 3e-4}
network: {channels: 32, blocks: 2}
evaluation: {every: 50_000, games: 200, opponents: [random, greedy, heuristic]}
ppo:
  curriculum:
    - {from_step: 0, opponents: {random: 1, greedy: 1}}
    - {from_step: 30_000, opponents: {greedy: 1, heuristic: 1}}
    - {from_step: 100_000, opponents: {greedy: 1, heuristic: 4}}

# Three-player Omega on side 5, with PPO.
# Superseded by: fast --players 3
game: {name: omega, size: 5, players: 3}
steps: 500_000
schedule_steps: 500_000
learning_rate: {0: 3e-3, 200_000: 3e-3, 500_000: 3e-4}
network: {channels: 16, blocks: 2}
evaluation: {every: 100_000, games: 240, opponents: [random, greedy, heuristic]}
ppo:
  envs: 256
  curriculum:
    - {from_step: 0, opponents: {random: 1, greedy: 1}}
    - {from_step: 50_000, opponents: {greedy: 1, heuristic: 1}}
    - {from_step: 150_000, opponents: {greedy: 1, heuristic: 4}}

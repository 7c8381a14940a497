# Oomw with PPO, in a few minutes.
# Superseded by: fast --game oomw
game: {name: oomw}
steps: 500_000
schedule_steps: 500_000
learning_rate: {0: 3e-3, 200_000: 3e-3, 500_000: 3e-4}
network: {channels: 16, blocks: 2}
evaluation: {every: 100_000, games: 400, opponents: [random, greedy, heuristic]}
ppo:
  envs: 256
  curriculum:
    - {from_step: 0, opponents: {random: 1, greedy: 1}}
    - {from_step: 100_000, opponents: {random: 1, greedy: 2, heuristic: 2}}

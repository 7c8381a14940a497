# A short run of PPO against random and heuristic. Under a minute.
algorithm: ppo
steps: 400_000
schedule_steps: 400_000
evaluation: {every: 100_000, opponents: [random, greedy, heuristic]}
ppo:
  curriculum:
    - {from_step: 0, opponents: {random: 1, heuristic: 1}}
    - {from_step: 50_000, opponents: {random: 1, heuristic: 9}}

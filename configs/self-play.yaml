# The two-players run, but mostly against a pool of its own past networks.
# Superseded by: fast
game: {name: omega, size: 5}
steps: 3_000_000
schedule_steps: 3_000_000
learning_rate: {0: 3e-3, 500_000: 2e-3, 3_000_000: 3e-4}
checkpoint_every: 250_000
network: {channels: 32, blocks: 2}
evaluation: {every: 500_000, games: 200, opponents: [heuristic, "mcts:100"]}
ppo:
  envs: 256
  gae_lambda: 0.7
  curriculum:
    - {from_step: 0, opponents: {random: 1, greedy: 1}}
    - {from_step: 30_000, opponents: {greedy: 1, heuristic: 1}}
    - {from_step: 100_000, opponents: {random: 1, greedy: 1, heuristic: 18}}
  self_play:
    share: {100_000: 0, 300_000: 0.85}
    pool: 4
    snapshot_every: 50_000

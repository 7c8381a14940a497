# The agent pretrained for Oomw, with --init from a run of oomw-from-mcts.
format: 1
game: {name: oomw}
steps: 5_000_000
schedule_steps: 5_000_000
learning_rate: {0: 5e-5, 100_000: 5e-4, 5_000_000: 2e-5}
checkpoint_every: 500_000
network: {channels: 32, blocks: 3}
evaluation: {every: 1_000_000, games: 4000, opponents: [heuristic]}
ppo:
  envs: 512
  rollout_steps: 16384
  batch_size: 1024
  gae_lambda: 0.75
  entropy_weight: 0.001
  reward: win
  shaped: false

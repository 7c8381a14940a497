format: 1
algorithm: ppo
game:
  size: 3
seed: 0
steps: 512
minutes: null
init: null
learning_rate:
  0: 0.003
  512: 0.001
optimiser: adamw
weight_decay: 0.01
checkpoint_every: 100000
snapshot_every: 512
device: auto
precision: float32
threads: 1
planes: plain
network:
  name: board
  channels: 4
  blocks: 1
evaluation:
  every: 256
  games: 4
  opponents:
  - random
ppo:
  envs: 8
  rollout_steps: 128
  batch_size: 64
  epochs: 1
  gamma: 1.0
  gae_lambda: 0.8
  clip_range: 0.2
  entropy_weight:
    0: 0.01
  value_weight: 0.5
  reward: margin
  shaped: true
  curriculum:
  - from_step: 0
    opponents:
      random: 1.0
  - from_step: 256
    opponents:
      greedy: 1.0
  self_play:
    share:
      0: 0.5
    pool: 2
    snapshot_every: 128

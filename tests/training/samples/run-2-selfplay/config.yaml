format: 1
algorithm: selfplay
game:
  size: 3
seed: 0
steps: 256
minutes: null
init: null
learning_rate:
  0: 0.002
optimiser: muon
weight_decay: 0.01
checkpoint_every: 100000
snapshot_every: null
device: auto
precision: auto
threads: 1
planes: graph
network:
  name: graph
  options:
    width: 16
    hops: 1
evaluation:
  every: 256
  games: 4
  opponents:
  - random
selfplay:
  boards:
  - options: {}
    games: 8
    from_step: 0
    until_step: null
  rollout: 8
  batch_size: 32
  epochs: 1
  reward: margin
  shaped: true
  gae_lambda: 0.8
  value_lambda: 0.8
  average_rolls: true
  win_share:
    0: 0.0
  clip_range: 0.2
  entropy_weight:
    0: 0.2
  value_weight: 2.0
  win_weight: 0.25
  curriculum:
  - from_step: 0
    opponents:
      self: 1.0

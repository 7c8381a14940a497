format: 1
algorithm: selfplay
game:
  size: 8
  players: 4
seed: 0
steps: 64
minutes: null
schedule_steps: null
init: null
learning_rate:
  0: 0.002
optimiser: muon
weight_decay: 0.01
checkpoint_every: 100000
snapshot_every: null
device: auto
precision: float32
threads: 1
planes: graph
network:
  name: graph
  options:
    width: 16
    hops: 1
    symmetric: false
evaluation:
  every: 64
  games: 4
  opponents:
  - random
  ladder: auto
variants: []
selfplay:
  boards:
  - options: {}
    games: 8
    from_step: 0
    until_step: null
  rollout: 8
  batch_size: 64
  epochs: 1
  opening: 0
  reward: margin
  shaped: true
  gae_lambda: 0.8
  value_lambda: 0.8
  average_rolls: true
  average_actions: false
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
  past:
    pool: 4
    snapshot_every: 100000

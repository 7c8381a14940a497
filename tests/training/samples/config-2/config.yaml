format: 2
extends: null
algorithm: selfplay
game:
  name: omega
seed: 0
steps: 1000000000000000000
minutes: 1.0
schedule_steps: 1700000
init: null
learning_rate:
  0: 0.002
  25000: 0.013
  200000: 0.013
  850000: 0.005
  1700000: 0.0001
optimiser: muon-shampoo
weight_decay: 0.04
checkpoint_every: 425000
snapshot_every: null
device: auto
precision: auto
threads: null
planes: groups
network:
  name: graph
  options:
    width: 32
    hops: 2
    symmetric: true
evaluation:
  every: 212500
  games: 200
  opponents:
  - random
  - heuristic
  ladder: auto
variants: []
selfplay:
  boards:
  - options: {}
    games: 512
    from_step: 0
    until_step: null
  - options:
      size: 9
    games: 64
    from_step: 850000
    until_step: null
  rollout: 16
  batch_size: 1024
  epochs: 1
  opening: 0
  reward: margin
  shaped: true
  gae_lambda: 0.8
  value_lambda: 0.8
  average_rolls: true
  average_actions: true
  win_share:
    0: 0.1
    1700000: 0.5
  clip_range: 0.2
  entropy_weight:
    0: 0.5
    1700000: 0.18
  value_weight: 3.0
  win_weight: 3.0
  curriculum:
  - from_step: 0
    opponents:
      self: 1.0
  past:
    pool: 4
    snapshot_every: 100000

format: 1
algorithm: alphazero
game:
  size: 3
seed: 0
steps: 512
minutes: null
init: null
learning_rate:
  0: 0.002
weight_decay: 0.01
checkpoint_every: 100000
device: auto
precision: float32
threads: 1
network:
  channels: 4
  blocks: 2
evaluation:
  every: 256
  games: 4
  opponents:
  - random
alphazero:
  boards:
  - options: {}
    games: 7
    from_step: 0
    until_step: null
  - options:
      size: 2
    games: 4
    from_step: 0
    until_step: null
  games_at_once: 4
  simulations: 3
  considered: 8
  value_scale: 0.5
  random_opening: 4
  solved_actions: 9
  value_lambda: 0.8
  warm_start:
    steps: 1
    simulations: 10
  replay_size: 150
  reuse: 1.0
  batch_size: 64
  value_weight: 1.0
  margin_weight: 1.0
  colour_weight: 0.5

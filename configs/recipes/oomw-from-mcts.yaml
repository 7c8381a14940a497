# Oomw, learnt from games of mcts against itself: the start for pretrained-oomw.
format: 1
algorithm: alphazero
game: {name: oomw}
steps: 800_000
schedule_steps: 800_000
learning_rate: {0: 3e-3, 200_000: 2e-3, 800_000: 5e-5}
network: {channels: 32, blocks: 3}
evaluation: {every: 200_000, games: 4000, opponents: [heuristic]}
alphazero:
  # mcts plays the whole run, since self-play after it gains nothing.
  warm_start: {steps: 800_000, simulations: 150}
  random_opening: 2
  replay_size: 150_000
  reuse: 1.5
  value_weight: 0.5
  margin_weight: 0.25
  colour_weight: 0.25

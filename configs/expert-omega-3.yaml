# Three-player Omega by self-play with the graph network: the shipped expert.
algorithm: selfplay
game: {name: omega, size: 5, players: 3}
steps: 1_500_000
learning_rate: {0: 3e-3, 30_000: 1.2e-2, 600_000: 1.2e-2, 1_500_000: 3e-4}
checkpoint_every: 500_000
network: {name: graph, options: {width: 32, hops: 2}}
evaluation: {every: 500_000, games: 240, opponents: [heuristic, pretrained]}
selfplay:
  boards:
    - {games: 512}
    - {games: 64, options: {size: 8}, from_step: 750_000}
  entropy_weight: {0: 0.3, 1_500_000: 0.08}

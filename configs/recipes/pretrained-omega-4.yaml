# The agent pretrained for four-player Omega.
extends: pretrained-omega-3
game: {players: 4}

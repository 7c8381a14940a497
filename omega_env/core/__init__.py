"""The game contract: what a game provides, and the positions that it is played on."""

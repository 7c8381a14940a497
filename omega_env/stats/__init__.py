"""Statistics over games and seeds. Nothing here plays a game."""

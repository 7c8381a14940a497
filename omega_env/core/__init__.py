"""What a game must provide, and everything that needs nothing more than that."""

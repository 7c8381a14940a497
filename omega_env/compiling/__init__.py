"""How this package compiles: decorators, dispatch by game, the disk cache and vector loops."""

"""Gumbel AlphaZero: self-play with search, a replay buffer, and the losses."""

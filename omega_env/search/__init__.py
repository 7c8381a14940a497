"""Tree search and the endgame solver. Nothing here knows any one game.

Values are each player's share of the win, from 0 to 1, and add up to 1.
"""

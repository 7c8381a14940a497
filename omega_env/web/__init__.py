"""The page behind `omega play`. Only `server` needs the `web` extra.

The server remembers no game. A tab sends its whole game with each request, so tabs cannot
disturb each other. Nothing here is public, the routes under `/api` included.
"""

"""A package, or the `tests` that Pgx installs would hide this folder from workers."""

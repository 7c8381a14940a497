"""Many games at once: stepping them, their planes and rewards, and the threads that do it."""

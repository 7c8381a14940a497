"""Networks, and what trains, stores, plays and exports them."""

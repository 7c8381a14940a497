"""Speed, beside other packages. `make bench` runs it; `docs/performance.md` has the figures."""

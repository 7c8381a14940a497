"""The training algorithms, one folder each."""

"""One file for each section of the benchmark; see model.py."""

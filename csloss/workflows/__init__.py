"""Train, compare and monitor: each returns its results and prints nothing."""

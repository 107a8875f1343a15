"""One file for each public verb. Each returns its results and prints nothing."""

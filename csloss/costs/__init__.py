"""Cost formulas, the decision rule, capacity, and money with its intervals. NumPy only."""

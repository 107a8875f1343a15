"""Cross-validation, the methods that it can run, verdicts and drift."""

"""Typed rows to examples: roles, leaks, splits, sampling, encoding and scaling."""

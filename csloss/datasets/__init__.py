"""Simulated and public tables."""

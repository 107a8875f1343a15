"""A trained policy: decide, explain, save and load, with no training library."""

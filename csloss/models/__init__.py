"""The model families that a policy is made of, and their blend."""

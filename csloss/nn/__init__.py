"""Losses, the decision layer, the network and a dataset, in plain PyTorch."""

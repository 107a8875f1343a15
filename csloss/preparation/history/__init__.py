"""Columns made from the earlier rows of each row's entities, such as its card and its merchant."""

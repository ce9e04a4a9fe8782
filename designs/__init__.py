"""The shipped designs and their weights."""

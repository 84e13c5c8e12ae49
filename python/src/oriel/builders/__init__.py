"""Builders for the messages of the protocol. They take tuples, lists and NumPy arrays."""

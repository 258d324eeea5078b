"""Sockets, keys and the messages that cross them."""

"""Attaching Mycelium to a host, and detaching it. `planning` says what to do, and `steps` does it."""

"""An empty program. Frozen as Mycelium is, it is the floor that start-up times are compared with."""

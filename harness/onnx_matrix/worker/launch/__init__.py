"""The two ways in which a worker takes its orders. `engine/launch/` has the other end of each."""

"""Skills: routines drafted from trajectories, active only once a person promotes them."""

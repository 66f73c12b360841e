"""What the archive teaches: trajectories, signals and skills. All of it stays on this machine."""

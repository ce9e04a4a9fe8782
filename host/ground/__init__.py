"""The ground station and its data simulator."""

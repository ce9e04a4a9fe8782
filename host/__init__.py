"""The flight computer: the ECU, the SCC, the ground station and the links between them."""

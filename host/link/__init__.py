"""What crosses the two links. It runs on the board too."""

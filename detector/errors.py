"""The error that this package raises for a fault in its input."""


class DetectorError(Exception):
    """A bad image, data set, weights file or run. The message names the cause and fits on one line."""

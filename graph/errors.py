"""The error that Swath's hardware side raises for a fault in its input or its tools."""


class SwathError(Exception):
    """A bad design, file or tool. The message names the cause and fits on one line."""

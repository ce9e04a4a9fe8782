"""What the hls4ml core can't build. Asking does not import hls4ml, which is slow."""

from ..graph.graph import Graph


def refusal(graph: Graph) -> str | None:
    """Why the core can't be built from `graph`, if it can't. Whether it would fit is for `estimate`."""
    *others, last = (output.source for output in graph.outputs)
    if not others:
        return None
    return (
        f"the hls4ml core has one output stream, and {', '.join(others)} and {last} cross this cut; "
        'set core = "rtl", or take an earlier cut that only one layer crosses'
    )

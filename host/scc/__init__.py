"""The SCC: everything after the cut, on the GPU unit."""

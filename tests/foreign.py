"""State dicts as other software names them."""

import re


def their_state(model):
    rules = [
        (r"^head\.bin_distances", "layers.22.dfl.conv.weight"),
        (r"^head\.box", "layers.22.cv2"),
        (r"^head\.classify", "layers.22.cv3"),
        (r"\.(split|reduce|first)\.", ".cv1."),
        (r"\.(merge|second)\.", ".cv2."),
        (r"\.chain\.", ".m."),
        (r"^layers", "model"),
    ]
    state = {}
    for name, tensor in model.state_dict().items():
        for pattern, replacement in rules:
            name = re.sub(pattern, replacement, name)
        state[name] = tensor.view(1, -1, 1, 1) if "dfl" in name else tensor
    return state

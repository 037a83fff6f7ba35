"""What each value of `video-direction` does to an array."""

import numpy as np

TURNS = {
    "identity": lambda a: a,
    "90r": lambda a: np.rot90(a, -1),
    "180": lambda a: np.rot90(a, 2),
    "90l": np.rot90,
    "horiz": np.fliplr,
    "vert": np.flipud,
    "ul-lr": np.transpose,
    "ur-ll": lambda a: np.rot90(a, 2).T,
}

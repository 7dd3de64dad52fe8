"""A view of a user's own. Workers import it, and a test's module would bring torch."""

import numpy as np


class LastAction:
    shape, screens_used = (1,), 0

    def __call__(self, screens, memory, action):
        return np.array([-1 if action is None else action], np.float32)

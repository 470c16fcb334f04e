"""Search by meaning. `state` is light; the other modules import numpy and the model."""

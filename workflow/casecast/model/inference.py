"""Running a trained network on many prefixes. All calls have one shape, and compile once."""

import jax
import numpy as np
from jaxtyping import Float, Int

from casecast.model.blocks import Layout
from casecast.model.module import empty_homes, run
from casecast.model.network import TrainedNetwork

_run = jax.jit(run, static_argnums=0, donate_argnums=2)


def lane_count() -> int:
    """A CPU is at full speed with few lanes, and more would only add padding."""
    return 18 if jax.default_backend() == "cpu" else 512


def logits(
    trained: TrainedNetwork, layout: Layout, events: Int[np.ndarray, " prefixes"]
) -> Float[np.ndarray, "prefixes outputs"]:
    """The network's outputs for the prefixes that end at `events`."""
    parameters = jax.device_put(trained.parameters)
    homes, outputs = empty_homes(trained.network, layout.homes), []
    for block in layout:
        output, homes = _run(trained.network, parameters, homes, block)
        outputs.append(output)
    return np.concatenate(outputs)[layout.places[events]]

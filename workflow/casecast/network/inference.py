"""Running a trained network on many prefixes. All calls have one shape, and compile once."""

import jax
import numpy as np
from jaxtyping import Float, Int

from casecast.network.blocks import Layout
from casecast.network.module import empty_homes, run
from casecast.network.network import TrainedNetwork

_run = jax.jit(run, static_argnums=0, donate_argnums=2)


def lane_count() -> int:
    """A CPU is at full speed with few lanes, and more would only add padding."""
    # Unlike the default backend, a new array's device heeds `jax.default_device`.
    device = jax.device_put(0).device
    return 18 if device.platform == "cpu" else 512


def logits(
    trained: TrainedNetwork, layout: Layout, events: Int[np.ndarray, " prefixes"]
) -> Float[np.ndarray, "prefixes outputs"]:
    """The network's outputs for the prefixes that end at `events`."""
    network, parameters = trained.network, jax.device_put(trained.parameters)
    homes = empty_homes(network, layout.home_count)
    blocks, places = np.divmod(layout.places[events], layout.block_size)
    order = np.argsort(blocks, kind="stable")
    by_block = np.split(order, np.searchsorted(blocks[order], np.arange(1, len(layout))))
    found = np.empty((len(events), network.classes + network.questions), np.float32)
    for block, wanted in zip(layout, by_block, strict=True):
        outputs, homes = _run(network, parameters, homes, block)
        found[wanted] = np.asarray(outputs)[places[wanted]]
    return found

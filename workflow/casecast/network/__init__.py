"""The recurrent network, from batches to a trained state. It needs only jax, flax and optax."""

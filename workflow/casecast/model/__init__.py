"""The network: batching, training and inference, on jax, flax, optax and numpy alone."""

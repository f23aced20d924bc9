"""The network: batching, training and inference, on jax, flax and numpy alone."""

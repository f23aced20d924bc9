import jax
import numpy as np
import pytest

from casecast.network.gradients import matmul, sparse_matmul

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(("inputs", "units"), [(3, 5), (4, 4), (5, 3)])
def test_multiplying_has_the_gradient_of_a_matrix_product(inputs, units):
    x, kernel, d_product = normal(6, inputs), normal(inputs, units), normal(6, units)
    d_x, d_kernel = jax.vjp(matmul, x, kernel)[1](d_product)
    np.testing.assert_allclose(d_x, d_product @ kernel.T, atol=1e-5)
    np.testing.assert_allclose(d_kernel, x.T @ d_product, atol=1e-5)


@pytest.mark.parametrize("slots", [1, 11])
def test_projecting_is_the_product_of_dense_vectors_and_the_table(slots):
    table, weights, d_projected = normal(7, 3), normal(slots, 6), normal(6, 3)
    columns = RANDOM.integers(7, size=(slots, 6))
    dense = (np.eye(7)[columns] * weights[..., None]).sum(axis=0)
    projected, pull_back = jax.vjp(
        lambda t: sparse_matmul(t, columns, weights), jax.device_put(table)
    )
    np.testing.assert_allclose(projected, dense @ table, atol=1e-5)
    np.testing.assert_allclose(pull_back(d_projected)[0], dense.T @ d_projected, atol=1e-5)

import numpy as np
from scipy import optimize

from casecast.features import lbfgs

OPTIONS = {"maxiter": lbfgs.ITERATIONS, "maxcor": lbfgs.MEMORY, "ftol": lbfgs.TOLERANCE}


def test_each_problem_ends_where_scipy_ends_alone():
    """The first step is too short for the far minima and too long for the near. One is solved."""
    random = np.random.default_rng(0)
    minima = random.normal(size=(6, 20)) * np.array([0, 0.02, 0.1, 1, 10, 100])[:, None]
    curvatures = random.uniform(1, 30, minima.shape)

    def loss(places, problems=slice(None)):
        gaps, bends = places - minima[problems], curvatures[problems]
        roots = np.sqrt(1 + gaps**2)
        return np.sum(bends * gaps**2 / 2 + roots, axis=-1), bends * gaps + gaps / roots

    start = np.zeros_like(minima)
    expected = [
        optimize.minimize(loss, start[0], (problem,), "L-BFGS-B", jac=True, options=OPTIONS).x
        for problem in range(len(minima))
    ]
    np.testing.assert_allclose(lbfgs.minimise(loss, start), expected, atol=1e-8)
    np.testing.assert_allclose(expected, minima, atol=0.01)

"""X-means by pyclustering, as a reference for the built-in one."""

import warnings

import numpy as np

from casecast.errors import CasecastError
from casecast.features.xmeans import Centres, Points

LARGEST = 250_000_000
"""The most cells of one activity's dense table, of which pyclustering keeps several copies."""


def xmeans(points: Points, limit: int, rng: np.random.Generator) -> Centres:
    """Run pyclustering's C core on one dense row for each event."""
    try:
        from pyclustering.cluster.xmeans import xmeans as engine
    except ImportError:
        raise CasecastError(
            "`clusterer: pyclustering` needs the extra: pip install 'casecast[reference]'."
        ) from None
    if limit == 1 or len(points.weights) == 1:
        # pyclustering starts from two distinct centres.
        return points.means(np.zeros(len(points.weights), int), 1)[0]
    if points.weights.sum() * points.width > LARGEST:
        raise CasecastError(
            f"pyclustering needs a dense table of {points.weights.sum():,.0f} events by "
            f"{points.width:,} values, which is too large. Use `clusterer: builtin`."
        )
    # pyclustering still calls this alias, which numpy 1.24 removed.
    vars(np).setdefault("warnings", warnings)
    rows = np.repeat(points.matrix.toarray(), points.weights.astype(int), axis=0)
    found = engine(rows, kmax=limit, ccore=True, random_state=int(rng.integers(2**31))).process()
    sizes = np.array([len(members) for members in found.get_clusters()])
    return np.array(found.get_centers())[np.argsort(-sizes, kind="stable")[:limit]]

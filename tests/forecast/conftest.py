import pytest

import casecast
from casecast.logs.simulate import LAST_ACTIVITY, simulate


@pytest.fixture(scope="session")
def claims():
    return simulate(300, 7)


@pytest.fixture(scope="session")
def model(claims):
    return casecast.fit(
        claims,
        outcomes=["Reject claim"],
        end_activities=[LAST_ACTIVITY],
        training={"hidden": 16},
        device="cpu",
    )

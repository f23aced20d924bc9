import polars as pl

from casecast.logs.schema import ACTIVITY, CASE
from casecast.report.process_map import ACTIVITIES, main_flow
from casecast.report.wording import fitted


def events_of(*cases):
    rows = [(str(number), activity) for number, case in enumerate(cases) for activity in case]
    return pl.DataFrame(rows, [CASE, ACTIVITY], orient="row")


NO_CASES = pl.Series([], dtype=pl.String)


def test_activities_stand_in_the_order_of_the_main_flow():
    flow = main_flow(events_of("ZMAK", "ZMAK", "ZMAMAK", "ZAAK"), NO_CASES)
    assert flow.activities == list("ZMAK")
    straight = {(-1, 0): 4, (0, 1): 3, (1, 2): 4, (2, 3): 4, (3, 4): 4}
    skip, back, repeat = (0, 2), (2, 1), (2, 2)
    assert flow.steps == straight | {skip: 1, back: 1, repeat: 1}


def test_a_running_case_does_not_reach_the_end():
    flow = main_flow(events_of("AB", "A"), running=pl.Series(["1"]))
    assert flow.steps == {(-1, 0): 2, (0, 1): 1, (1, 2): 1}


def test_no_step_is_invented_across_an_activity_that_is_left_out():
    common = [f"step {number:02}" for number in range(ACTIVITIES)]
    flow = main_flow(events_of(common, common, [common[0], "rare", common[-1]]), NO_CASES)
    assert (flow.activities, flow.coverage) == (common, 30 / 31)
    assert set(flow.steps) == {(place - 1, place) for place in range(ACTIVITIES + 1)}


def test_a_long_name_keeps_its_beginning_and_its_end():
    assert fitted("Send the second reminder by post+COMPLETE", 16, 2) == (
        "Send the second\n…y post+COMPLETE"
    )

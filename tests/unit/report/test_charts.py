import sys

from seatrial.report.charts import curve, timeline
from tests.unit.report.builders import attempt, case, result


def test_the_timeline_has_a_lane_for_each_region_with_waiting_and_running_apart():
    attempts = [
        attempt("us-west-2", "capacity-error", (0, None, 2)),
        attempt("us-east-1", "completed", (2, 5, 10)),
        attempt("us-east-2", "outrun", (3, 6, 7)),
    ]
    [(_, lanes)] = timeline(result(case(attempts=attempts))).cases
    assert {lane.region: [(b.kind, b.left, b.width) for b in lane.bars] for lane in lanes} == {
        "us-west-2": [("shortage", 0, 20)],
        "us-east-1": [("waiting", 20, 30), ("passed", 50, 50)],
        "us-east-2": [("waiting", 30, 30), ("stopped", 60, 10)],
    }


def test_a_curve_breaks_where_a_value_is_not_finite():
    drawn = curve([2.0, 1.0, None, 0.0, float("inf")])
    assert drawn.path == "M0.0 0.0L60.0 32.0h0M180.0 64.0h0"
    assert (drawn.gaps, drawn.first, drawn.last) == ([120, 240], 2.0, None)


def test_flat_and_huge_curves_stay_in_their_box():
    assert curve([1.0, 1.0]).path == "M0.0 32.0L240.0 32.0h0"
    assert curve([sys.float_info.max, -sys.float_info.max]).path == "M0.0 0.0L240.0 64.0h0"

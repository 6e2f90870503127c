import pytest

from moabsim.policy.dialect import MAUI, MOAB
from moabsim.policy.read import values


@pytest.mark.parametrize(
    ("read", "text", "moab", "maui"),
    [
        (values.read_integer, "010", 10, 8),
        (values.read_integer, "09", 9, 0),
        (values.read_integer, "0.9", 0, 0),
        (values.read_integer, "1,000", 1, 1),
        (values.read_integer, "-100000", -100000, -100000),
        (values.read_integer, "many", None, None),
        (values.read_integer, "9" * 5000, values.INFINITY, values.INFINITY),
        (values.read_float, ".80", 0.8, 0.8),
        (values.read_float, "nan", None, None),
        (values.read_duration, "30:00", 1800, 108000),
        (values.read_duration, "168:00:00", 604800, 604800),
        (values.read_duration, "1:09:00:00", 118800, 118800),
        (values.read_duration, "infinity", values.INFINITY, None),
        (values.read_boolean, "on", True, None),
        (values.read_boolean, "off", False, False),
        (values.read_walltime_total, "72:00:00", 259200, 72),
        (values.read_limit, "8", (8, 8), (8, 8)),
        (values.read_limit, "4,8", (4, 8), (4, 8)),
        (values.read_limit, "4,-1", (4, None), (4, None)),
        (values.read_limit, "-1", (None, None), (None, None)),
        (values.read_limit, "4,0", values.UNSET, values.UNSET),
        (values.read_limit, "4,", values.UNSET, values.UNSET),
        (values.read_limit, "0,8", (8, 8), (None, 8)),
        (values.read_limit, "8,4", (4, 4), (8, 4)),
    ],
)
def test_each_dialect_reads_a_value_its_own_way(read, text, moab, maui):
    assert (read(text, MOAB), read(text, MAUI)) == (moab, maui)


def test_lists_take_either_separator():
    assert values.read_list("a,b:c d") == ("a", "b", "c", "d")
    assert values.read_list("[NONE]") == ()

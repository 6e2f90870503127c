from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moabsim.diagnostics import InputError
from moabsim.times import (
    format_duration,
    format_instant,
    parse_duration,
    parse_instant,
    zone_named,
)
from moabsim.times.dates import AmbiguousError

BRUSSELS = zone_named("Europe/Brussels")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        ("10:00", 600),
        ("480:00:00", 1_728_000),
        ("1:02:03:04", 93_784),
        ("2-00:00:30", 172_830),
        ("10m", 600),
        ("1d 12h", 129_600),
        ("1.5 hours", 5_400),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "-5", "1:2:3:4:5", "ten", "3 months", "9" * 5_000])
def test_what_is_no_duration(text):
    with pytest.raises(InputError, match="not a duration"):
        parse_duration(text)


@given(st.integers(0, 10**9))
def test_a_printed_duration_reads_back(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


@pytest.mark.parametrize(
    "text",
    [
        "1710768600",
        "2024-03-18T14:30:00",
        "2024-03-18 14:30",
        "2024-03-18T13:30:00Z",
        "2024/03/18 14:30",
        "18/03/2024 14:30",
        "3/18/2024 2:30 PM",
        "18.03.2024 14:30",
        "Mon Mar 18 14:30:00 2024",
    ],
)
def test_spellings_of_one_instant(text):
    assert parse_instant(text, BRUSSELS) == 1_710_768_600


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2024", "2024-01-02 or 2024-02-01"),
        ("2024-10-27T02:30:00", "came twice"),
        ("2024-03-31T02:30:00", "was skipped"),
        ("18 Mar 2024 14:30 CST", "zone CST"),
    ],
)
def test_ambiguous_dates_are_named(text, cause):
    with pytest.raises(AmbiguousError, match=cause):
        parse_instant(text, BRUSSELS)


@pytest.mark.parametrize(
    "text", ["", "soon", "14:30", "March 18", "-1", "1710768600000", "0001-01-01", "1 May 2024 1:00 +9999"]
)
def test_what_is_no_instant(text):
    with pytest.raises(InputError):
        parse_instant(text, BRUSSELS)


def test_printing():
    assert format_instant(1_710_768_600, BRUSSELS) == "2024-03-18 14:30:00"
    assert format_instant(1 << 40, UTC) == "never"
    assert [format_duration(seconds) for seconds in (59, 93_784, -60)] == [
        "00:00:59",
        "1:02:03:04",
        "-00:01:00",
    ]


@pytest.mark.parametrize("name", ["Mars/Olympus", "", "../etc/passwd", "Europe"])
def test_unknown_zones(name):
    with pytest.raises(InputError, match="unknown time zone"):
        zone_named(name)

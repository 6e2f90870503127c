import pytest

from moabsim.diagnostics import InputError
from moabsim.figures import parse_figure, parse_threshold
from moabsim.report.format.text import spoken_duration


@pytest.mark.parametrize(
    ("text", "bound"),
    [
        ("max_wait>2h", 7_200),
        (" max_wait > 1:00:00:00 ", 86_400),
        ("mean-wait>=90.5", 90.5),
        ("mean_wait>+10%", 110),
        ("mean_wait<-25 %", 75),
        ("mean_wait<=-100%", 0),
        ("qos=a:b:p95_wait>+1m", 160),
        ("started<-0", 100),
        ("Utilization<80%", 0.8),
        ("share<.25", 0.25),
    ],
)
def test_bound_from_a_base_of_100(text, bound):
    assert parse_threshold(text).bound(100) == bound


def test_the_bound_itself_is_exact():
    assert parse_threshold("mean_wait>=+10%").is_true(110, 100)
    assert not parse_threshold("mean_wait>+10%").is_true(110, 100)


def test_a_missing_figure_decides_nothing():
    assert parse_threshold("mean_wait>+10%").is_true(5, None) is None
    assert parse_threshold("mean_wait>1").is_true(None) is None


def test_a_figure_is_written_as_it_is_read():
    assert str(parse_figure("QOS = Special:P95_wait")) == "qos=Special:p95_wait"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wait>1h", "no figure 'wait'"),
        ("queue=a:max_wait>1h", "names no credential"),
        ("max_wait=1h", "not a threshold"),
        ("max_wait>10%", "no percentage"),
        ("max_wait>nan", "not a duration"),
        ("mean_slowdown>2h", "not a number"),
        ("utilisation<80", "cannot be 80"),
    ],
)
def test_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_threshold(text)


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0, "0 s"), (59.6, "1 min"), (-448, "7 min 28 s"), (7_199, "2 h"), (100_000, "1 d 4 h")],
)
def test_spoken_duration(seconds, words):
    assert spoken_duration(seconds) == words

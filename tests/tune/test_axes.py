import pytest

from moabsim.diagnostics import InputError
from moabsim.tune.axes import choices, parse_axis


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("SPVIOLATIONWEIGHT=0,-10", ["SPVIOLATIONWEIGHT 0", "SPVIOLATIONWEIGHT -10"]),
        (" queuetimeweight = 1, 2,2, ", ["QUEUETIMEWEIGHT 1", "QUEUETIMEWEIGHT 2"]),
        ("RESERVATIONDEPTH[big]=1..2", ["RESERVATIONDEPTH[big] 1", "RESERVATIONDEPTH[big] 2"]),
        ("FSWEIGHT=-100..150+100", ["FSWEIGHT -100", "FSWEIGHT 0", "FSWEIGHT 100"]),
        ("FSWEIGHT=0,1..100x10", ["FSWEIGHT 0", "FSWEIGHT 1", "FSWEIGHT 10", "FSWEIGHT 100"]),
        ("FSDECAY=0.7..0.9+0.1", ["FSDECAY 0.7", "FSDECAY 0.8", "FSDECAY 0.9"]),
        ("FSINTERVAL=12:00:00", ["FSINTERVAL 12:00:00"]),
        ("QOSCFG[a.b].MAXPROC=8;8, 32", ["QOSCFG[a.b] MAXPROC=8", "QOSCFG[a.b] MAXPROC=8,32"]),
        ("QOSCFG[a] MAXPROC=1..2,-1;", ["QOSCFG[a] MAXPROC=1,-1", "QOSCFG[a] MAXPROC=2,-1"]),
        ("CLASSCFG[a].MAX.WCLIMIT=60", ["CLASSCFG[a] MAX.WCLIMIT=60"]),
        ("CLASSCFG[a].MAXJOB[USER]=2", ["CLASSCFG[a] MAXJOB[USER]=2"]),
    ],
)
def test_values_become_config_lines(text, lines):
    assert [line for choice in choices([parse_axis(text)]) for line in choice.lines] == lines


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["FSWEIGHT"], "not of the form"),
        (["FSWEIGHT=,"], "no values"),
        (["FSWEIGHT=1 2"], "cannot be one value"),
        (["FSWEIGHT=1\nFSDEPTH"], "cannot be one value"),
        (["FSWEIGHT=1..x"], "not a range"),
        (["FSWEIGHT=1-5"], "neither a plain number nor a range write 1..5"),
        (["FSWEIGHT=0:100:10"], "neither a plain number"),
        (["FSWEIGHT=1,1e3"], "neither a plain number"),
        (["QOSCFG[a].MAXPROC=1-5,-1;"], "neither a plain number"),
        (["FSWEIGHT=5..1"], "does not climb"),
        (["FSWEIGHT=1..5+0"], "does not climb"),
        (["FSWEIGHT=0..5x2"], "does not climb"),
        (["FSWEIGHT=1..999999999999"], "limit is 10,000"),
        (["FSWEIGHT=1..101", "FSDEPTH=1..100"], "10,100 trials"),
        (["FSWEIGHT=1", "fsweight=2"], "varied twice"),
        (["QUEUETIMEWIEGHT=1"], "did you mean QUEUETIMEWEIGHT"),
        (["QOSCFG[a].MAXPROCS=1"], "did you mean MAXPROC"),
        (["QOSCFG[a]=1"], "which attribute"),
        (["LOGLEVEL=1,2"], "no effect on scheduling"),
        (["mode=fast"], "there is no mode"),
    ],
)
def test_mistakes_are_named(texts, words):
    with pytest.raises(InputError) as caught:
        choices([parse_axis(text) for text in texts])
    assert words in f"{caught.value.message} {caught.value.help}"

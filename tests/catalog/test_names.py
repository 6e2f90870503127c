import pytest

from moabsim.catalog.names import attribute, attributes, parameter, parameters
from moabsim.catalog.spelling import nearest


def test_cells_that_differ_by_dialect_are_told_apart():
    policy = parameter("fspolicy")
    assert "NONE" in policy.keywords("moab")
    assert "NONE" not in policy.keywords("maui")
    assert (policy.keywords_complete("moab"), policy.keywords_complete("maui")) == (False, True)
    assert [parameter("ADMIN1").replacement(dialect) for dialect in ("moab", "maui")] == [
        "ADMINCFG USERS",
        "",
    ]


def test_an_attribute_depends_on_its_parent():
    assert attribute("usercfg", "maxjob").type == "limit-pair"
    assert attribute("NODECFG", "MAXJOB").type == "int"
    assert attribute("USERCFG", "QFLAGS") is None


def test_exactly_the_parameters_that_take_pairs_have_attributes():
    takes_pairs = {name for name, entry in parameters().items() if entry.type == "attributes"}
    assert takes_pairs == {name for name in parameters() if attributes(name)}


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("PRIOTIRY", ["PRIORITY"]),
        ("maxjobs", ["MAXJOB"]),
        ("MAXJBO", ["MAXJOB"]),
        ("MAXAJOB", ["MAXIJOB", "MAXJOB"]),
        ("MINJOB", []),
    ],
)
def test_nearest_names(word, expected):
    assert nearest(word, ["MAXJOB", "MAXIJOB", "PRIORITY"]) == expected

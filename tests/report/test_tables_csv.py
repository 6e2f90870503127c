import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from moabsim.report.format.csv import write_csv
from moabsim.workload.table import cell_text


def written(rows):
    out = io.StringIO()
    write_csv(out, ["a", "b"], rows)
    return out.getvalue()


def test_formulas_are_guarded_and_numbers_are_not():
    assert written([("=cmd()", -5), ("@x", None), ("a-b", 1.5)]) == "a,b\n'=cmd(),-5\n'@x,\na-b,1.5\n"


def test_control_characters_cannot_reach_a_terminal():
    assert written([("\x1b[2J", "a\nb")]) == "a,b\n\\x1b[2J,a\\nb\n"


def test_a_formula_far_down_a_long_table_is_guarded():
    assert written([("x", 1)] * 5_000 + [("+1", 1)]).endswith("x,1\n'+1,1\n")


@given(st.text("='+-@\" ,a", min_size=1).filter(lambda name: name == name.strip()))
def test_any_name_survives_and_none_starts_a_formula(name):
    cell = list(csv.reader(io.StringIO(written([(name, 0)]))))[1][0]
    assert cell[0] not in "=+-@"
    assert cell_text(cell) == name

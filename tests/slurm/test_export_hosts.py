import pytest

from moabsim.policy.dialect import MOAB
from moabsim.policy.model.hosts import read_hosts
from moabsim.slurm.export.hosts import HostIndex

NAMES = [
    f"{stem}{number}{domain}"
    for stem in ("n", "GPU-n0")
    for number in range(1, 13)
    for domain in ("", ".lab")
]


@pytest.mark.parametrize(
    "items",
    [
        "n1",
        "^n1$",
        "gpu-N01",
        "n1.lab",
        "n1.",
        "n.2",
        "n1|n2",
        "n[1-2]",
        "l:n3 n4.lab",
        "r:n[2-4]",
        "r:2-3",
        "r:n[1-99]",
        "ALL",
    ],
)
def test_the_index_selects_what_the_list_does(items):
    hosts = read_hosts(items.split(), MOAB).hosts
    assert HostIndex(NAMES).select(hosts) == hosts.select(NAMES) != []

"""How a scenario is told from any other TOML file. The pytest plug-in imports this, so it stays light."""

import re
from pathlib import Path

MARKER = "moabsim_scenario"
VERSION = 2


def is_scenario(path: Path) -> bool:
    if path.suffix.lower() != ".toml" or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = file.read(1 << 20)
    return re.search(rf"^[ \t]*{MARKER}[ \t]*=", head, re.MULTILINE) is not None

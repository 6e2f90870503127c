"""Run by tox against the installed wheel: every file of the package must have been shipped."""

import sys
from importlib.metadata import files
from pathlib import Path

root = Path(__file__).resolve().parent.parent
shipped = {str(path) for path in files("moabsim")}
sources = {path.relative_to(root) for path in (root / "moabsim").rglob("*") if path.is_file()}
sources |= {"moabsim" / path.relative_to(root) for path in (root / "grammar").iterdir() if path.is_file()}
missing = sorted(
    str(path) for path in sources if "__pycache__" not in path.parts and str(path) not in shipped
)
sys.exit(f"missing from the wheel; see [tool.setuptools] in pyproject.toml: {missing}" if missing else 0)

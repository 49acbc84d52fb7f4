"""Prints pip constraints that hold each requirement to the oldest release series that it allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = (project["optional-dependencies"][name] for name in ("dask", "excel", "parquet", "plot"))
for requirement in sum(extras, project["dependencies"]):
    name, major, minor = re.match(r"([\w-]+).*?>=(\d+)\.?(\d*)", requirement).groups()
    print(f"{name}=={major}.{minor or 0}.*")
print("click==8.2.*")  # later ones warn of what that Typer imports

"""What `gridarena compare` is asked, and what it finds. The config's values are in configs/compare.yaml."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from natsort import natsorted
from pydantic import Field

from gridarena.errors import InputError
from gridarena.evaluation.compare.figure import Plot
from gridarena.evaluation.report.tables import Table
from gridarena.files import Files
from gridarena.options import Integer, Name, Names, Options

T = TypeVar("T")


class CompareConfig(Options):
    runs: Names
    group_by: Names
    names: Names
    metrics: Annotated[Names, Field(max_length=12)]
    x: Name
    points: Annotated[Integer, Field(ge=2, le=1000)]
    out: Name

    def renamed(self, groups: Mapping[str, T]) -> dict[str, T]:
        if self.names and not len(set(self.names)) == len(self.names) == len(groups):
            raise InputError(f"names: got {self.names}, but each of these groups needs its own: {list(groups)}")
        return dict(zip(self.names or groups, groups.values(), strict=True))


class Comparison(NamedTuple):
    plot: Plot | None
    points: list[dict[str, Any]]
    table: Table
    rows: list[dict[str, Any]]
    """The table's, unrounded."""
    files: Files
    """Any others."""


def folders_with(file: str, names: Sequence[str]) -> list[Path]:
    """A sweep's or a multirun's folder stands for those in it. Files that a * has matched are passed over."""
    found: dict[Path, Path] = {}
    for name in names:
        path = Path(name).expanduser()
        folders = sorted(Path(path.anchor).glob(str(path.relative_to(path.anchor)))) if "*" in name else [path]
        if not folders or not (path.exists() or "*" in name):
            raise InputError(f"runs: {name} is no run folder, and holds none")
        inside = (each for folder in folders for depth in range(3) for each in folder.glob("*/" * depth + file))
        found |= {each.parent.resolve(): each.parent for each in inside}
    return natsorted(found.values(), key=str)

import argparse
import os
import pkgutil
import platform

from rich import box
from rich.console import Console
from rich.table import Table

SUITES = {
    "games": "games:compare",
    "scaling": "games:scaling",
    "pacman_model": "games:pacman_model",
    "training": "training:compare",
    "learners": "learners:learners",
    "all_reduce": "learners:all_reduce",
    "overheads": "training:overheads",
    "hooks": "training:hooks",
    "methods": "training:methods",
    "rllib": "training:rllib",
    "remote_runners": "training:remote_runners",
    "own_env": "own_env:compare",
    "env_checks": "own_env:checks",
    "cart_pole": "vector_envs:cart_pole",
    "vmas": "vector_envs:vmas",
    "gpu": "training:gpu",
    "tournament": "tournament:measure",
    "duels": "ladder:duels",
    "engine": "engine:speed",
    "serving": "ladder:serving",
    "kills": "kills:measure",
    "start_up": "training:start_up",
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)}; all by default")
parser.add_argument("--scale", type=float, default=1.0, help="multiplies the time spent on each measurement")
arguments = parser.parse_args()
if unknown := set(arguments.suites) - SUITES.keys():
    parser.error(f"there is no suite {unknown.pop()!r}")

console = Console(width=120)
console.print(f"{os.cpu_count()} CPUs, {platform.machine()}, Python {platform.python_version()}")
for suite in arguments.suites or SUITES:
    rows = pkgutil.resolve_name(f"benchmarks.{SUITES[suite]}")(arguments.scale)
    table = Table(*rows[0], title=suite, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*row.values())
    console.print(table)

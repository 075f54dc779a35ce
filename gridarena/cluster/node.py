"""`python -m gridarena.cluster.node ARGUMENTS` is `ray start --block ARGUMENTS` for a machine that others share.

Every port is a free one, and nothing asks the cloud metadata addresses.
"""

import sys
import types
from unittest import mock

from ray._private import ray_constants
from ray.scripts import scripts

from gridarena.cluster.embedded import bare_node, quiet_ray

_FREE_PORTS = ("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0")

if __name__ == "__main__":
    head = ["--port=0", "--include-dashboard=false"] if "--head" in sys.argv else []
    # The setting that keeps Ray on loopback would also forbid a second node on this machine.
    allowing = types.SimpleNamespace(**vars(ray_constants) | {"ENABLE_RAY_CLUSTER": True})
    with quiet_ray(), bare_node(), mock.patch.object(scripts, "ray_constants", allowing):
        scripts.start.main(["--block", *_FREE_PORTS, *head, *sys.argv[1:]])

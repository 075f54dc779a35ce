"""What several runs of one process each need of Ray, and of their configs."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from gridarena.cluster.embedded import local_ray
from gridarena.cluster.joining import joined
from gridarena.envs.registry import make_source
from gridarena.errors import InputError
from gridarena.evaluation.players.roster import expanded
from gridarena.machine import available_cpus
from gridarena.training.config import Cluster, TrainConfig

RESTARTS = 2  # of a run whose process or node dies; it goes on from its last checkpoint


def needs_of(cluster: Cluster) -> dict[str, float]:
    return {"CPU": cluster.cpus or 1, "GPU": cluster.gpus}


def ray_for_runs(configs: Sequence[TrainConfig], targets: Sequence[str]) -> contextlib.AbstractContextManager[None]:
    """`targets` are further dotted paths that the workers will import."""
    if (cluster := configs[0].cluster).address:
        return joined(cluster, [*targets, *(target for config in configs for target in config.targets)])
    gpus = 0
    if any(config.cluster.gpus for config in configs):
        import torch

        gpus = torch.cuda.device_count()
    return local_ray(available_cpus(), gpus)


def portable(config: TrainConfig) -> TrainConfig:
    """For a worker, which has a working folder of its own: the user's paths are followed here."""
    changes: dict[str, object] = {"run_dir": str(Path(str(config.run_dir)).expanduser().absolute())}
    with contextlib.suppress(InputError):  # the run then fails with the same error
        changes["env"] = make_source(config.env).config()
        names = [each for name in config.opponents.players for each in expanded(name)]
        changes["opponents"] = config.opponents.model_copy(update={"players": names})
    if config.mirror and "://" not in config.mirror:
        changes["mirror"] = str(Path(config.mirror).expanduser().absolute())
    return config.alone().model_copy(update=changes)

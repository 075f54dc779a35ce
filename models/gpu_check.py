"""Finding out at once whether the GPUs can be used. That torch counts one says little."""

import importlib.util
import warnings

import torch

from gridarena.arrays import Array
from gridarena.envs.sim.kernels import kernel
from gridarena.errors import InputError
from gridarena.models.device import TensorDevice


def require_gpus(count: int) -> None:
    if importlib.util.find_spec("numba_cuda") is None:
        raise InputError("cluster.gpus: numba-cuda is missing; run 'make install-gpu', or pip install '.[gpu]'")
    if torch.version.cuda is None:
        raise InputError(f"cluster.gpus: torch {torch.__version__} was built without CUDA; install a CUDA build of it")
    with warnings.catch_warnings(record=True, action="always") as hints:  # torch gives the cause only as a warning
        try:
            torch.cuda.init()
            if (found := torch.cuda.device_count()) >= count:
                _try_out(torch.device("cuda"))
        except Exception as error:  # torch, Numba and the driver each have their own kinds
            causes = [str(hint.message) for hint in hints or () if "cuda" in str(hint.message).lower()]
            said = "; ".join(" ".join(cause.split())[:400] for cause in [*causes[:1], str(error)])
            raise InputError(f"cluster.gpus: the GPU cannot be used: {said}") from None
    if found < count:
        raise InputError(f"cluster.gpus: this needs {count}, and torch finds {found} on this machine")


def _try_out(device: torch.device) -> None:
    """One of torch's kernels, and one of ours."""
    tensors = TensorDevice(device)
    numbers = tensors.zeros(2) + 1
    _double(numbers)
    if (answer := tensors.get(numbers).tolist()) != [2, 2]:
        raise RuntimeError(f"twice 1 came out as {answer[0]}")


@kernel
def _double(g: int, numbers: Array) -> None:
    numbers[g] *= 2

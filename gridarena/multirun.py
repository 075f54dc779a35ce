"""Hydra's multirun, `-m`."""

from typing import Any

from hydra.core.hydra_config import HydraConfig


def job_number() -> str | None:
    """It names the job's own folder. None outside a multirun."""
    job: Any = HydraConfig.get().job if HydraConfig.initialized() else {}
    return str(job["num"]) if "num" in job else None

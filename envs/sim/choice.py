"""Which simulator steps a source."""

from gridarena.envs.game import Game
from gridarena.envs.sim.array_simulator import NEVER, ONCE, ArraySimulator
from gridarena.envs.sim.device import HOST, Device
from gridarena.envs.sim.simulator import Simulator
from gridarena.envs.source import Source


def simulator_for(
    source: Source, size: int, runner: str, frames: int, device: Device = HOST, late_rewards: bool = False
) -> Simulator:
    """Of the kind that a config's `runner` asks for. `late_rewards` says that the trainer adds some of its own."""
    if not isinstance(source, Game):
        is_batched = runner == "batched" and source.is_batched  # a curriculum's stage may differ from the game itself
        return source.batched_simulator(size) if is_batched else source.simulator(size)
    if runner == "batched":
        return ArraySimulator(source, size, device, ONCE if late_rewards or source.late_rewards else NEVER)
    from gridarena.envs.adapters.pettingzoo_simulator import PettingZooSimulator  # SuperSuit is slow to import

    return PettingZooSimulator(source, size, frames)

"""Moves from the request alone, for any board that an engine may send: also one that our rules cannot hold."""

from gridarena.envs.official.api import Request
from gridarena.envs.official.grid import DX, DY, Point

STEPS = list(zip(DX[:4].tolist(), DY[:4].tolist(), strict=True))
MOST_ROOM = 200  # cells that are looked at beyond a move, so that a huge board takes no longer


class Fallback:
    def __init__(self, request: Request) -> None:
        self._board, self._you, self._options = request.board, request.you, request.options()
        self._food = set(request.board.food)
        shown = [each for each in request.board.snakes if each.id != request.you.id and request.may_live(each)]
        rivals = [each for each in request.living() if each.id != request.you.id and not each.is_mate_of(request.you)]
        # The last entry of a body moves on. Mates may let each other pass, and a snake that seems to have crashed may
        # be dead, so their bodies are a last resort.
        self._deadly = {point for each in (request.you, *rivals) for point in each.body[:-1]}
        self._bodies = self._deadly | {point for each in shown for point in each.body[:-1]}
        self._strong_heads = {each.body[0] for each in shown if len(each.body) >= len(request.you.body)}

    def move(self, wanted: int | None) -> int:
        """The `wanted` move, unless another is safer. Without one, the most promising of the safest."""
        cells = self._around(self._you.body[0])
        dangers = [self._danger(cell) for cell in cells]
        safest = [move for move, danger in enumerate(dangers) if danger == min(dangers)]
        if wanted is not None and wanted in safest:
            return wanted
        return max(safest, key=lambda move: self._promise(cells[move]))

    def _around(self, point: Point) -> list[Point]:
        """By direction."""
        cells = [(point[0] + dx, point[1] + dy) for dx, dy in STEPS]
        if "wrapped" in self._options["ruleset"]:
            return [(x % self._board.width, y % self._board.height) for x, y in cells]
        return cells

    def _damage(self, cell: Point) -> int:
        return 0 if cell in self._food else int(self._options["hazard_damage"]) * self._board.hazards.count(cell)

    def _danger(self, cell: Point) -> tuple[bool, bool, bool]:
        """The worst kind first."""
        crashes = cell in self._deadly or not self._board.holds(cell)
        starves = cell not in self._food and self._you.health - 1 - self._damage(cell) <= 0
        return crashes, starves, cell in self._bodies

    def _promise(self, cell: Point) -> tuple[int, bool, int, int]:
        """Room for its body counts most, then keeping clear of heads that would win, then health, then near food."""
        room = self._room(cell)
        is_contested = not self._strong_heads.isdisjoint(self._around(cell))
        food_distance = min((steps for point, steps in room.items() if point in self._food), default=MOST_ROOM)
        return min(len(room), len(self._you.body), MOST_ROOM), not is_contested, -self._damage(cell), -food_distance

    def _room(self, start: Point) -> dict[Point, int]:
        """The nearest free cells, with the steps to each."""
        steps, queue = {start: 0}, [start]
        for point in queue:
            for cell in self._around(point):
                if (
                    len(steps) < MOST_ROOM
                    and cell not in steps
                    and cell not in self._bodies
                    and self._board.holds(cell)
                ):
                    steps[cell] = steps[point] + 1
                    queue.append(cell)
        return steps

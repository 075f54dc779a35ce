"""Pacman as a picture and as terminal text."""

from gridarena.envs.canvas import BACKGROUND, WHITE, Canvas, Color, ansi, beside
from gridarena.envs.pacman.rules import COLUMN_STEP, ROW_STEP, Maze, Pacmen

_WALL: Color = (58, 88, 204)
_AGENT: Color = (250, 210, 50)
_GHOST: Color = (240, 80, 100)
_PRIZE: Color = (250, 225, 190)
_TERMINAL: Color = (60, 170, 110)
_MOUTH_DEGREES = (180, 0, 90, 270)


def sketch(s: Pacmen, g: int, maze: Maze) -> Canvas:
    def at(cell: int) -> tuple[int, int]:
        return int(cell % maze.columns), int(cell // maze.columns)

    canvas = Canvas(maze.columns, maze.rows, lines=3)
    for cell, is_free in enumerate(maze.is_free):
        x, y = at(cell)
        if cell == maze.terminal:
            canvas.block((x, y), (x, y), 0.42, _TERMINAL, rounding=0.15)
        if is_free and s.prizes[g, cell]:
            canvas.disc((x, y), 0.24 if cell == maze.food else 0.1, _PRIZE)
        if not is_free:  # a wall reaches to the walls at its right and below it
            right = x + (x + 1 < maze.columns and not maze.is_free[cell + 1])
            below = y + (y + 1 < maze.rows and not maze.is_free[cell + maze.columns])
            canvas.block((x, y), (right, y), 0.3, _WALL, rounding=0.2)
            canvas.block((x, y), (x, below), 0.3, _WALL, rounding=0.2)
            if right > x and below > y and not maze.is_free[cell + maze.columns + 1]:
                canvas.block((x, y), (right, below), 0, _WALL)
    mouth, gape = _MOUTH_DEGREES[maze.direction_of[s.agent[g]]], 20 if s.turn[g] % 2 else 38
    canvas.wedge(at(maze.cell_of[s.agent[g]]), 0.45, mouth + gape, mouth - gape, _AGENT)
    _draw_ghost(canvas, *at(maze.cell_of[s.ghost[g]]), maze.direction_of[s.ghost[g]])
    canvas.line(0, "turn", str(s.turn[g]))
    canvas.line(1, "score", str(s.score[g]), _AGENT)
    if _is_caught(s, g, maze):
        canvas.line(2, "collision", "", _GHOST)
    return canvas


def _draw_ghost(canvas: Canvas, x: int, y: int, direction: int) -> None:
    canvas.disc((x, y - 0.04), 0.38, _GHOST)
    hem = [(x + 0.38 - 0.76 * index / 6, y + (0.26 if index % 2 else 0.42)) for index in range(7)]
    canvas.polygon([(x - 0.38, y), (x + 0.38, y), *hem], _GHOST)
    for side in (-0.15, 0.15):
        canvas.disc((x + side, y - 0.08), 0.12, WHITE)
        canvas.disc((x + side + 0.05 * COLUMN_STEP[direction], y - 0.08 + 0.05 * ROW_STEP[direction]), 0.06, BACKGROUND)


def text(s: Pacmen, g: int, maze: Maze) -> str:
    prize = ansi("● " if maze.food >= 0 else "· ", _PRIZE)
    marks = [
        (prize if s.prizes[g, cell] else "  ") if is_free else ansi("██", _WALL)
        for cell, is_free in enumerate(maze.is_free)
    ]
    marks[maze.terminal] = ansi("[]", _TERMINAL)
    marks[maze.cell_of[s.agent[g]]] = ansi(
        (">)", "(<", "/\\", "\\/")[maze.direction_of[s.agent[g]]], BACKGROUND, _AGENT
    )
    marks[maze.cell_of[s.ghost[g]]] = ansi("XX" if _is_caught(s, g, maze) else "oo", WHITE, _GHOST)
    rows = ["".join(marks[first : first + maze.columns]) for first in range(0, len(marks), maze.columns)]
    return beside(rows, 2 * maze.columns, [f"turn {s.turn[g]}", ansi(f"score {s.score[g]}", _AGENT)])


def _is_caught(s: Pacmen, g: int, maze: Maze) -> bool:
    return bool(maze.cell_of[s.agent[g]] == maze.cell_of[s.ghost[g]])

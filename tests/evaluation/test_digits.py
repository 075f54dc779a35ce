"""Figures read well in any units."""

import io
import math

import pytest
from rich.console import Console

from gridarena.evaluation.report.digits import written
from gridarena.evaluation.report.tables import Table, cell, print_table
from gridarena.training.runs.progress import Progress


@pytest.mark.parametrize(
    ("number", "text"),
    [
        *[(50_000, "50,000"), (-4500.2, "-4,500"), (180.4, "180"), (3.75, "3.75"), (5, "5.00"), (9.9999, "10.0")],
        *[(0.0125, "0.0125"), (4.9999999e-6, "5e-06"), (-1.234e-7, "-1.23e-07"), (2.5e12, "2.5e+12")],
        *[(0, "0"), (-0.0, "0"), (math.nan, "nan"), (-math.inf, "-inf")],
    ],
)
def test_a_number_has_three_significant_digits(number, text):
    assert written(number) == text


@pytest.mark.parametrize(
    ("figure", "ends", "text"),
    [
        (50_000, (49_812.3, 50_190.8), "50,000\n49,812..50,191"),
        (3.75, (3.702, 3.798), "3.75\n3.70..3.80"),
        (5e-6, (4.871e-6, 5.129e-6), "5e-06\n4.87e-06..5.13e-06"),
        (-499.52, (-499.83, -499.21), "-499.5\n-499.8..-499.2"),
        (1e-17, (-0.25, 0.25), "0.000\n-0.250..0.250"),
        (5, (4.9999999, 5.0000001), "5.00\n5.00..5.00"),
        (5e-6, None, "5e-06"),
    ],
)
def test_an_interval_shares_its_figures_last_place_and_gets_the_digits_that_it_needs(figure, ends, text):
    assert cell({"return_mean": figure, "return_mean_ci": ends}, "return_mean") == text


def test_a_line_of_progress_shows_small_and_large_returns():
    metrics = {"seconds": 1, "agent_steps": 10, "game/worker/return": 5e-6, "game/owner/return": -4500}
    Progress(file=(file := io.StringIO())).show(metrics, done=1)
    assert "return of worker 5e-06  return of owner -4,500" in file.getvalue()


@pytest.mark.parametrize("width", [40, 60, 80, 120])
def test_a_narrow_terminal_loses_no_name_and_no_digit(width):
    figures = [f"0.{index}0545\n0.{index}0404..0.{index}0740" for index in range(6)]
    table = Table("title", ["player", *"abcdef"], [["policy", *figures], ["flood_fill", *figures]])
    print_table(Console(file=(screen := io.StringIO()), width=width, force_terminal=True, color_system=None), table)
    words = screen.getvalue().split()
    assert all(words.count(line) == 2 for figure in figures for line in figure.split())
    assert words.count("flood_fill") == words.count("player")

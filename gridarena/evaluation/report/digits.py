"""Numbers as text, with significant digits, since a user's env may pay in millions or in millionths."""

import math
from collections.abc import Sequence

DIGITS, MOST_DIGITS = 3, 6
_WRITTEN_OUT = range(-4, 9)  # the powers of ten that need no exponent


def written(number: float, digits: int = DIGITS) -> str:
    """Such as 50,000, 3.75, 0.0125 or 5e-06."""
    return written_with(number, (), digits)[0]


def written_with(number: float, ends: Sequence[float], digits: int = DIGITS) -> list[str]:
    """A number and the ends of its interval, to the same place. A narrow interval gets more digits."""
    numbers = [number, *ends]
    largest = max((abs(each) for each in numbers if math.isfinite(each)), default=0)
    if largest == 0:
        return [f"{each:z.0f}" for each in numbers]
    power = _power(float(f"{largest:.{digits}g}"))  # 9.999 is written as 10.0
    if ends and 0 < (reach := (ends[1] - ends[0]) / 2) < math.inf:
        needed = power - _power(reach) + 1
        digits = max(digits, needed) if needed <= MOST_DIGITS else digits  # beyond that, it is an error of rounding
    decimals = digits - 1 - power
    if power in _WRITTEN_OUT:
        return [f"{each:z,.{max(0, decimals)}f}" for each in numbers]
    return [f"{round(each, decimals):z.{digits}g}" for each in numbers]


def _power(number: float) -> int:
    return math.floor(math.log10(number))

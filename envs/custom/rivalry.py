"""Finding an env's teams, from how the rewards of random play rise and fall together.

Only what differs from game to game counts. A cost that every game has on the same turn tells nothing.
"""

import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from gridarena.arrays import Array
from gridarena.envs.custom.teams import numbers_of
from gridarena.envs.source import Source
from gridarena.errors import InputError

LEAST_GAMES = 16  # before it is believed that no prize sets agents against each other
LEAST_RACES = 3  # games that a prize has ended
LEAST_PRIZES_A_SEAT = 4  # before agents in a contest that have always fared alike are believed to be a team
DENSE_VALUES = 32  # rewards that have been equal at so many values are shared
ENOUGH_SUMS, MOST_SUMMED = 16, 64  # games that were not drawn, and all games
STRONG = 0.5  # a correlation
SURE, FAIRLY_SURE = 4, 2  # standard errors


def find_teams(source: Source, roles: Sequence[str], games: list[Array], further: Iterable[Array]) -> list[int]:
    """A game is its rewards, (turns, seats). It takes `further` ones only while the answer is open."""
    games, further = list(games), iter(further)
    has_more = True
    while (teams := _Evidence(games, source.is_turn_based, is_all=not has_more).teams(roles)) is None:
        if not has_more:
            raise InputError(
                f"{source.name}: the rewards of {sum(map(len, games)):,} turns of random play do not show which agents "
                "play together. Set env._teams_ to one, each or roles, or to a list with a team for each of "
                f"{source.agents}"
            )
        more = list(itertools.islice(further, wanted := 1 + len(games) // 3))
        games += more
        has_more = len(more) == wanted
    return teams


def have_a_constant_sum(teams: Sequence[int], games: Iterable[Array]) -> bool:
    """Of the teams' returns, in the first games that were not drawn. A team's is the mean of its members'."""
    members, sums = np.equal.outer(teams, np.unique(teams)), list[float]()
    for game in itertools.islice(games, MOST_SUMMED):
        returns = game.sum(axis=0) @ (members / members.sum(axis=0))
        if not np.ptp(returns):
            continue
        sums.append(returns.sum())
        if not np.isclose(sums[-1], sums[0], atol=1e-5 * np.abs(returns).max()):
            return False
        if len(sums) == ENOUGH_SUMS:
            break
    return True


class _Evidence:
    """Its answers are None where more games could change them. If it `is_all` that there will be, less has to do."""

    def __init__(self, games: Sequence[Array], is_turn_based: bool, is_all: bool) -> None:
        self._is_all, self._has_enough_games = is_all, is_all or len(games) >= LEAST_GAMES
        self._lengths = np.array([len(game) for game in games])
        self._rewards = rewards = np.concatenate(games)
        self._ends = np.cumsum(self._lengths) - 1
        # Three kinds of samples, each (samples, seats) with a mean of 0.
        self._turns = _less_the_usual(games)
        self._last_turns = _centred(rewards[self._ends])
        self._returns = _centred(np.array([game.sum(axis=0) for game in games]))
        # Where only the mover is paid, one's reward comes with the other's lack of one even between partners.
        has_losers = ((rewards.max(axis=1) > 0) & (rewards.min(axis=1) < 0)).any()
        is_by_turn = has_losers or not is_turn_based
        self._samples = [self._returns, *([self._turns, self._last_turns] if is_by_turn else [])]

    def teams(self, roles: Sequence[str]) -> list[int] | None:
        rewards, equals = self._rewards, numbers_of([column.tobytes() for column in self._rewards.T + 0.0])
        if max(equals) == 0:
            is_enough = self._has_enough_games or len(np.unique(rewards)) >= DENSE_VALUES
            return equals if is_enough and self._have_moves_mattered() else None
        if self._is_ended_by_mishaps():
            return None
        if prizes := self._final_prizes():
            is_a_race = prizes >= LEAST_RACES and np.ptp(self._lengths) > 0
            if is_a_race or self._are_opposed(equals, range(len(roles))):
                return self._contest(equals, roles)
            if self._could_be_for_one_side() and equals != numbers_of(roles):
                return None
        if not self._have_moves_mattered():
            is_one_sided = rewards.min() >= 0 or rewards.max() <= 0
            return numbers_of(roles) if self._is_all and is_one_sided else None
        groups = self._with_allies(equals)
        for role in dict.fromkeys(roles):
            seats = [seat for seat, each in enumerate(roles) if each == role]
            if (are_opposed := self._are_opposed(groups, seats)) is None:
                return None
            if not are_opposed:
                groups = _joined(groups, seats)
        if self._are_opposed(groups, range(len(roles))):
            return self._contest(groups, roles)
        return groups if self._has_enough_games else None

    def _have_moves_mattered(self) -> bool:
        return bool(self._turns.any() or self._returns.any())

    def _is_ended_by_mishaps(self) -> bool:
        """One agent's loss ends the game, and nobody gets a prize. That may be a duel, or a crash that harms all."""
        last, usual = self._rewards[self._ends], np.delete(self._rewards, self._ends, axis=0)
        losses = last[(last.min(axis=1) < usual.min(initial=0)) & (np.ptp(last, axis=1) > 0)]
        if len(losses) < LEAST_RACES or np.ptp(self._lengths) == 0:
            return False
        return bool(np.median(losses.max(axis=1)) <= usual.max(initial=0))

    def _contest(self, groups: list[int], roles: Sequence[str]) -> list[int] | None:
        """Two agents of a free-for-all fare alike until one of them has won."""
        if groups in (list(range(len(roles))), numbers_of(roles)):
            return groups
        prizes = np.count_nonzero(np.ptp(self._rewards, axis=1))
        return groups if prizes >= LEAST_PRIZES_A_SEAT * len(roles) else None

    def _final_prizes(self) -> int:
        """The games with a winner or a loser, if every gain or loss that some did not share has ended its game."""
        is_decisive = np.ptp(np.sign(self._rewards), axis=1) > 0
        count = np.count_nonzero(is_decisive[self._ends])
        return int(count) if count == np.count_nonzero(is_decisive) else 0

    def _could_be_for_one_side(self) -> bool:
        """Of the final prizes: whenever any have gained on the last turn, it has been the same number of agents."""
        gainers = np.count_nonzero(self._rewards[self._ends] > 0, axis=1)
        return len(np.unique(gainers[gainers > 0])) <= 1

    def _with_allies(self, groups: list[int]) -> list[int]:
        """Returns cannot show an alliance: those of rivals, too, grow with the length of a game."""
        together = _are_correlated(self._turns) | _are_correlated(self._last_turns)
        apart = np.any([_are_correlated(sample, sign=-1) for sample in self._samples], axis=0)
        for allies in together & ~apart:
            groups = _joined(groups, np.flatnonzero(allies).tolist())
        return groups

    def _are_opposed(self, groups: list[int], seats: Iterable[int]) -> bool | None:
        """Whether the groups of these seats gain at each other's cost, in any kind of sample."""
        if len(numbers := sorted({groups[seat] for seat in seats})) == 1:
            return False
        members = np.equal.outer(groups, numbers)
        found = [(_cancelled(sample @ members), math.sqrt(len(sample))) for sample in self._samples]
        if any(share >= STRONG and share * root >= SURE for share, root in found):
            return True
        if all((STRONG - share) * root >= FAIRLY_SURE for share, root in found):
            return False
        return False if self._is_all and all(share < STRONG / 2 for share, _ in found) else None


def _centred(sample: Array) -> Array:
    """A column that is constant becomes exactly 0."""
    shifted: Array = sample - sample[0]
    centred: Array = shifted - shifted.mean(axis=0)
    return centred


def _less_the_usual(games: Sequence[Array]) -> Array:
    """All turns' rewards, each less the mean of all games on the turn of that number.

    Turns that go alike in all games are left out, if there are others: they would make chance look like evidence.
    """
    turns = np.concatenate([np.arange(len(game)) for game in games])
    longest = max(games, key=len)
    shifted, sums = np.concatenate(games) - longest[turns], np.zeros(longest.shape)
    np.add.at(sums, turns, shifted)
    result: Array = shifted - (sums / np.bincount(turns)[:, None])[turns]
    return result[result.any(axis=1)] if result.any() else result


def _standardised(sample: Array) -> Array:
    deviations = sample.std(axis=0)
    result: Array = sample / np.where(deviations, deviations, 1)
    return result


def _are_correlated(sample: Array, sign: int = 1) -> Array:
    """(seats, seats): strongly, and beyond chance."""
    standard = _standardised(sample)
    correlations: Array = sign * (standard.T @ standard) / len(sample)
    return correlations >= max(STRONG, SURE / math.sqrt(len(sample)))


def _cancelled(sample: Array) -> float:
    """The share of the columns' variation that their sum lacks: 1 if that is constant, 0 if they are independent."""
    standard = _standardised(sample)
    total = standard.var(axis=0).sum()
    return float(1 - standard.sum(axis=1).var() / total) if total else 0.0


def _joined(groups: list[int], seats: Sequence[int]) -> list[int]:
    """With the groups of these seats made one."""
    joining = {groups[seat] for seat in seats}
    return numbers_of([-1 if group in joining else group for group in groups])

"""Playing a whole schedule, in parts that are saved as they end and that can be spread over Ray."""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from gridarena import archive
from gridarena.arrays import Array
from gridarena.cluster.embedded import local_ray
from gridarena.cluster.joining import joined
from gridarena.envs.registry import make_source, targets_in
from gridarena.envs.source import Source
from gridarena.errors import InputError
from gridarena.evaluation.config import EvaluateConfig
from gridarena.evaluation.players.language.journal import Journal
from gridarena.evaluation.players.language.player import LanguagePlayer
from gridarena.evaluation.players.player import Player, Trained, members_in
from gridarena.evaluation.players.roster import expanded, player_in, targets_of
from gridarena.evaluation.replays import Replay
from gridarena.evaluation.statistics.figures import has_lost
from gridarena.evaluation.statistics.methods import folder_of, seed_sets
from gridarena.evaluation.tournament.cross_play import Pairings
from gridarena.evaluation.tournament.matches import Records, Schedule, Watcher, play, schedule, unwatched
from gridarena.evaluation.tournament.threads import play_on_cores
from gridarena.files import write_atomically
from gridarena.machine import available_cpus

MOST_GAMES_IN_ALL = 20_000_000
MOST_RECORDED = 20_000
FEW_REPLAYS, MANY_REPLAYS = 8, 32
PARTS, PART_FORMAT = ".parts", 1
GAMES_IN_A_PART = 10_000
GAMES_IN_A_SPREAD_PART = 1000


@dataclasses.dataclass
class Tournament:
    source: Source
    players: list[Player]
    config: EvaluateConfig

    def __post_init__(self) -> None:
        config, count = self.config, len(self.players)
        self.source.require_an_end()
        self.speakers = [player for player in self.players if isinstance(player, LanguagePlayer)]
        for index, speaker in enumerate(self.speakers):  # the journal tells them apart by name
            if speaker.name in (earlier.name for earlier in self.speakers[:index]):
                speaker.name += f" ({index + 1})"
        self.journal: Journal | None = None
        self._is_spread = bool(config.cluster.workers or config.cluster.address)
        self.pairings = Pairings.of(self.source, self.players, self._opponents()) if config.cross_play else None
        self._replays = min(max(2 * count, FEW_REPLAYS), MANY_REPLAYS) if config.replays is None else config.replays
        self.players, groups = (self.pairings.players, self.pairings.groups) if self.pairings else (self.players, None)
        total = config.games * (len(groups) if groups else math.comb(count, min(count, self.source.team_count)))
        if total > MOST_GAMES_IN_ALL:
            raise InputError(
                f"games: these players would play {total:,} in all, and at most {MOST_GAMES_IN_ALL:,} are allowed"
            )
        if max(config.keep_games, default=0) >= total:
            raise InputError(f"keep_games: got {max(config.keep_games)}, but the games are numbered 0 to {total - 1}")
        if not config.cluster.address and config.cluster.workers > (most := available_cpus()):
            raise InputError(f"cluster.workers: got {config.cluster.workers}, but this machine allows 0 to {most}")
        if self._is_spread and self.speakers:
            raise InputError("cluster: language models are asked from this process; raise llm.concurrency instead")
        self.yardsticks = [] if self.pairings else self._yardsticks()
        self.plan = schedule(self.source, groups or count, config.games, config.seed)
        if self.source.has_replays:
            most = FEW_REPLAYS if self.source.is_vector else MOST_RECORDED  # it plays those one by one
            self.plan.is_recorded[:] = self.plan.numbers % config.games < most * config.games / total
            if self.source.is_vector and not self.plan.is_recorded[config.keep_games].all():
                kept = np.flatnonzero(self.plan.is_recorded)[:FEW_REPLAYS].tolist()
                raise InputError(f"keep_games: a vector env's games have no seeds of their own, but for {kept}")
            self.plan.is_recorded[config.keep_games] = True

    def play(self, out: Path, watch: Watcher = unwatched) -> Records:
        speaks = np.array([isinstance(player, LanguagePlayer) for player in self.players])
        spoken = speaks[self.plan.lineups].any(axis=1)
        silent = self.plan.part(np.flatnonzero(~spoken))
        size = GAMES_IN_A_SPREAD_PART if self._is_spread else GAMES_IN_A_PART
        played = self._play_in_waves(self.plan.part(np.flatnonzero(spoken)), out, watch) if self.speakers else []
        parts = {
            out / PARTS / f"{self._digest}-{first}-{size}": silent.part(slice(first, first + size))
            for first in range(0, len(silent.numbers), size)
        }
        saved = {path: records for path, part in parts.items() if (records := _load_part(path, part))}
        waiting = {path: part for path, part in parts.items() if path not in saved}
        here = ((path, play_on_cores(self.source, self.players, part, watch)) for path, part in waiting.items())
        watch(sum(len(records.numbers) for records in saved.values()))
        for path, records in self._play_on_ray(waiting, watch) if self._is_spread and waiting else here:
            played.append(records)
            if len(parts) > 1:
                write_atomically(path, archive.pack({"format": PART_FORMAT, "records": records._asdict()}))
        return Records.join([*played, *saved.values()])

    def duels(self, records: Records, player: int, opponent: Player | None) -> Records:
        """A player's games against one opponent alone, or its own where it has none, with it as player 0.

        Those that the tournament lacks are played now, on the same seeds.
        """
        if opponent is None or (self.source.team_count == 2 and any(each is opponent for each in self.players)):
            both = [player, [each is opponent for each in self.players].index(True)] if opponent else [player]
            games = records.part(np.flatnonzero(np.isin(records.lineups, both).all(axis=1)))
            return games._replace(lineups=(games.lineups != player).astype(int))
        plan = schedule(self.source, 2, self.config.games, self.config.seed)
        return play_on_cores(self.source, [self.players[player], opponent], plan)

    def _yardsticks(self) -> list[Player | None]:
        """Whom methods are measured against."""
        if self.source.team_count == 1:
            return [None]
        members = {index for each in seed_sets(self.players).values() for index in each}
        others = {each.name: each for index, each in enumerate(self.players) if index not in members}
        if self.source.team_count > 2:  # a language model is asked only within the tournament
            others = {name: each for name, each in others.items() if each not in self.speakers}
        unstored = [name for name, each in others.items() if not any(map(folder_of, each.members))]
        return list(self._opponents(unstored, others))

    def _opponents(self, usual: Sequence[str] = (), known: Mapping[str, Player] = {}) -> list[Player]:
        """Those of `against`, or else the `usual` ones, or else the strongest scripted player."""
        if self.source.team_count == 1:
            return []
        try:
            names = [each for name in self.config.against for each in expanded(name)]
            names = names or list(usual or self.source.player_names[-1:])
            return [known.get(name) or player_in(self.source, name) for name in names]
        except InputError as error:
            raise InputError(f"against: {str(error).removeprefix('players: ')}") from None

    def forget_parts(self, out: Path) -> None:
        """Once the results are safe."""
        for path in out.glob(f"{PARTS}/{self._digest}-*"):
            path.unlink()
        with contextlib.suppress(OSError):  # it holds another tournament's, or was never made
            (out / PARTS).rmdir()

    def seated(self, lineup: Sequence[int]) -> list[Player]:
        """Who has each seat. Of a mixed team, that is one member."""
        return [self.players[index].at(self.source, seat) for seat, index in enumerate(lineup)]

    def replay(self, records: Records, number: int) -> Replay:
        seated = self.seated(records.lineups[number])
        game = (
            self.players[records.lineups[number, 0]].equip(self.source) if self.source.team_count == 1 else self.source
        )
        transcript = self.journal.of_game(number) if self.journal else []
        return Replay.of(game, records.seeds[number], records.moves[number], [each.name for each in seated], transcript)

    def losses(self, records: Records) -> list[Array]:
        """The numbers of each player's, in an order that goes through its opponents in turn."""
        order = np.argsort(records.numbers % self.config.games, kind="stable")
        lost = (has_lost(self.source, records, records.lineups == index) for index in range(len(self.players)))
        return [order[(each & records.finished)[order]] for each in lost]

    def games_to_keep(self, records: Records) -> list[int]:
        """The first game, and then a loss of each player in turn, as far as there are any."""
        is_recorded, count = self.plan.is_recorded & records.finished, self._replays
        recorded, losses = (
            np.flatnonzero(is_recorded),
            [each[is_recorded[each]][:count] for each in self.losses(records)],
        )
        in_turn = [number for each in itertools.zip_longest(*losses) for number in each if number is not None]
        others = recorded[np.linspace(0, len(recorded) - 1, min(len(recorded), 2 * count)).astype(int)]
        chosen = list(dict.fromkeys(map(int, [*recorded[:1], *in_turn, *others])))[:count]
        return sorted({*chosen, *np.intersect1d(self.config.keep_games, recorded).astype(int).tolist()})

    def _play_in_waves(self, plan: Schedule, out: Path, watch: Watcher) -> list[Records]:
        """A wave counts whole or not at all: the games that end before an outage are those with an early death."""
        urls = {player.name: player.speaker.url for player in self.speakers}
        self.journal = Journal(out / "transcripts.jsonl", self._digest, urls)
        for speaker in self.speakers:
            speaker.journal = self.journal
        by_seed, size = np.argsort(plan.numbers % self.config.games, kind="stable"), 4 * self.config.llm.concurrency
        waves = [
            play(self.source, self.players, plan.part(by_seed[first : first + size]), watch)
            for first in range(0, len(by_seed), size)
        ]
        for wave in waves:
            wave.finished[:] = wave.finished.all()
        return waves

    def _play_on_ray(self, parts: dict[Path, Schedule], watch: Watcher) -> Iterator[tuple[Path, Records]]:
        cluster, env = self.config.cluster, self.source.config()
        targets = [*targets_of(self.players), *targets_in(env)]
        with joined(cluster, targets) if cluster.address else local_ray(cluster.workers):
            import ray

            from gridarena.cluster import workers

            task, players = cast(Any, ray.remote(_play_part)), ray.put(self.players)
            queue, running = list(parts), dict[Any, Path]()
            while queue or running:
                room = workers.wait_for_room({"CPU": 1}, "a task of 1 CPU", cluster.patience_seconds)
                while queue and len(running) < (cluster.workers or 2 * room):  # those that wait make a cluster grow
                    path = queue.pop(0)
                    running[task.remote(env, players, parts[path])] = path
                for done in ray.wait(list(running), timeout=10)[0]:
                    watch(len(parts[running[done]].numbers))
                    try:
                        yield running.pop(done), workers.answer(done, cluster.patience_seconds)
                    except workers.WorkerLostError as error:  # Ray has tried it again already
                        raise InputError(
                            f"cluster: a worker is lost ({error}); the same command and out go on"
                        ) from None

    @functools.cached_property
    def _digest(self) -> str:
        """Of all that decides the games, but for the patience and the caps that a resume may want to raise."""
        settings = self.config.model_dump(include={"games", "seed", "sample", "shield"})
        if teams := [player.name for player in self.players if len(player.members) > 1]:
            settings |= {"teams": teams, "cross_play": self.config.cross_play}
        settings |= self.config.llm.model_dump(include={"temperature", "move_retries", "extra"})
        digest = hashlib.sha256(json.dumps([self.source.config(), settings], sort_keys=True).encode())
        for player in members_in(self.players):
            digest.update(f"{player.name}\n".encode())
            for weights in player.policy.weights if isinstance(player, Trained) else ():
                digest.update(b"".join(weights[key].tobytes() for key in sorted(weights)))
        return digest.hexdigest()[:16]


def _play_part(env: dict[str, Any], players: Sequence[Player], part: Schedule) -> Records:
    return play(make_source(env), players, part)


def _load_part(path: Path, part: Schedule) -> Records | None:
    """None if it has to be played."""
    with contextlib.suppress(OSError, archive.DamagedError):
        stored = archive.unpack(path.read_bytes())
        if stored["format"] == PART_FORMAT and all(
            each is not None for each in stored["records"]["moves"][part.is_recorded]
        ):
            return Records(**stored["records"])
    return None

"""The schema of `gridarena evaluate`. The values, with a comment each, are in configs/evaluate.yaml."""

from typing import Annotated, Any

from pydantic import Field

from gridarena.cluster.joining import Connection
from gridarena.evaluation.players.language.settings import LanguageSettings
from gridarena.options import Count, Integer, Name, Names, Options, Seed

MOST_GAMES = 1_000_000
Games = Annotated[Integer, Field(ge=1, le=MOST_GAMES)]


class Spread(Connection):
    workers: Annotated[Integer, Field(ge=0, le=4096)]


class EvaluateConfig(Options):
    players: Annotated[Names, Field(min_length=1)]
    against: Names = Field(default=[])
    cross_play: bool = False
    env: dict[str, Any]
    games: Games
    seed: Seed
    sample: bool | None
    shield: bool
    gif: bool
    out: Name | None
    replays: Annotated[Integer, Field(ge=0, le=200)] | None
    keep_games: Annotated[list[Count], Field(max_length=200)]
    html: bool
    llm: LanguageSettings
    cluster: Spread

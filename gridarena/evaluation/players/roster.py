"""From the names on a command line to a game and its players. Whatever cannot play is refused here, by name."""

import glob
import hashlib
import itertools
import urllib.parse
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from natsort import natsorted

from gridarena.envs.game import Game
from gridarena.envs.registry import game_names, is_custom, make_source
from gridarena.envs.source import Source
from gridarena.envs.trust import require_env
from gridarena.errors import InputError
from gridarena.evaluation.players.language.player import SPEAKERS, LanguagePlayer
from gridarena.evaluation.players.language.settings import LanguageSettings
from gridarena.evaluation.players.optimal import OPTIMAL, Optimal
from gridarena.evaluation.players.own import Own
from gridarena.evaluation.players.player import Player, Scripted, Trained, members_in
from gridarena.evaluation.players.remote import SCHEMES, Remote
from gridarena.evaluation.players.searching import (
    SEARCH,
    PolicySearch,
    ScriptedSearch,
    TrainedSearch,
    is_search_with_policy,
    searched_policy,
    split_budget,
)
from gridarena.evaluation.players.team import AND, team_of
from gridarena.files import write_atomically
from gridarena.models.places import (
    CHAMPION,
    CHECKPOINTS,
    CONFIG_FILE,
    DESCRIPTION_FILE,
    POLICY,
    champion_names,
    champion_of,
)

if TYPE_CHECKING:
    from gridarena.models.policy import Policy

MOST_PLAYERS = 64
OWN = "python"


def seat_players(
    names: list[str],
    env: dict[str, object],
    sample: bool | None = None,
    shield: bool = True,
    language: LanguageSettings | None = None,
) -> tuple[Source, list[Player]]:
    """The game and the players that a command names. An `env` with no game changes the first policy's."""
    names = [each for name in names for each in expanded(name)]
    if len(names) > MOST_PLAYERS:
        raise InputError(f"players: got {len(names)}, and at most {MOST_PLAYERS} are allowed")
    teams = list(map(members_of, names))
    policies = {name: _find_policy(searched_policy(name)) for name in dict.fromkeys(itertools.chain(*teams))}
    source = _source(next(filter(None, policies.values()), None), env)
    members = ([_player(source, name, policies[name], sample, shield, language) for name in team] for team in teams)
    return source, [team_of(source, each) for each in members]


def members_of(name: str) -> list[str]:
    """Of a mixed team, `a+b`. A plus sign that belongs to a path that is there, or to a model's name, parts nothing."""
    pieces = [name] if name.partition(":")[0] in SPEAKERS else name.split(AND)
    count = next((count for count in range(len(pieces), 1, -1) if _paths(AND.join(pieces[:count]).strip())), 1)
    if count == len(pieces):
        return [name]
    first, rest = AND.join(pieces[:count]).strip(), AND.join(pieces[count:]).strip()
    if not (first and rest):
        raise InputError(f"players: {name!r} should have a player on each side of the {AND}")
    return [first, *members_of(rest)]


def _paths(name: str) -> list[str]:
    pattern = glob.escape(str(Path(searched_policy(name)).expanduser())).replace("[*]", "*")
    return glob.glob(pattern)  # noqa: PTH207 (Path.glob takes no absolute pattern)


def player_in(source: Source, name: str, copies: Path | None = None) -> Player:
    """One that is to play this game as it usually does. Its policy is taken from `copies`, if it is there."""
    if not (copies and (copy := _copy_of(name, copies) / DESCRIPTION_FILE).exists()):
        if len(members := members_of(name)) > 1:
            return team_of(source, [player_in(source, member, copies) for member in members])
        return _player(source, name, _find_policy(searched_policy(name)), None, True, None)
    from gridarena.models.storage import load_policy

    player = _trained(name, load_policy(copy.parent, is_trusted=True), source, None, True)
    return _with_search(player, str(copy.parent), source)


def keep_copies(players: Mapping[str, Player], copies: Path) -> None:
    for player in members_in(players.values()):
        if isinstance(player, PolicySearch):
            write_atomically(_copy_of(player.name, copies) / CONFIG_FILE, player.units())
        if isinstance(player, Trained):
            from gridarena.models.storage import save_policy

            save_policy(player.policy, _copy_of(player.name, copies))


def _copy_of(name: str, copies: Path) -> Path:
    quoted = urllib.parse.quote(name, safe="").replace(".", "%2E")
    return copies / (quoted if len(quoted) < 100 else hashlib.sha256(quoted.encode()).hexdigest())


def _player(
    source: Source, name: str, policy: "Policy | None", sample: bool | None, shield: bool, llm: LanguageSettings | None
) -> Player:
    if (path := searched_policy(name)) == CHAMPION and policy is None:
        policy = _find_policy(path := _champion(source))
    if policy is None and is_search_with_policy(name):
        prefix = name.partition(":")[0]
        raise InputError(f"players: {name}: what follows {prefix}: should be a run, a policy folder or {CHAMPION}")
    if policy is None:
        return _other(name, source, llm)
    return _with_search(_trained(name, policy, source, sample, shield), path, source)


def _with_search(player: Trained, path: str, source: Source) -> Trained:
    """If its name asks for one."""
    if player.name.startswith(SEARCH):
        return PolicySearch.around(player, path, source)
    return TrainedSearch.around(player, path) if is_search_with_policy(player.name) else player


def targets_of(players: list[Player]) -> list[str]:
    """The dotted paths that another machine has to be able to import for them."""
    players = members_in(players)
    encoders = [each.policy.description.network.model["_target_"] for each in players if isinstance(each, Trained)]
    return encoders + [each.kind.__module__ for each in players if isinstance(each, Own)]


def expanded(name: str) -> list[str]:
    """A run's `checkpoints` stands for each of them, and a `*` for every run or policy that it matches."""
    if len(members := members_of(name)) > 1:
        return list(map(AND.join, itertools.islice(itertools.product(*map(expanded, members)), MOST_PLAYERS + 1)))
    path = Path(name).expanduser()
    if path.name == CHECKPOINTS and path.is_dir():
        found = [str(each) for each in path.glob("*.safetensors")]
    elif "*" in name and not path.exists():
        found = [each for each in _paths(str(path)) if each.endswith(".safetensors") or _is_stored(Path(each))]
    else:
        return [name]
    if not found:
        raise InputError(f"players: {name} matches no run, policy or checkpoint")
    return natsorted(found)


def _is_stored(path: Path) -> bool:
    return any((path / part).exists() for part in (DESCRIPTION_FILE, POLICY, CONFIG_FILE))


def _find_policy(name: str) -> "Policy | None":
    """The policy that `name` stands for; None if it is not the path of one."""
    has_kind = name.partition(":")[0] in (OWN, OPTIMAL, *SPEAKERS, *SCHEMES)
    is_a_word = split_budget(name)[0].isidentifier() or has_kind
    if is_a_word and not _is_stored(Path(name).expanduser()):
        return None
    from gridarena.models.storage import load_policy  # scripted players need no torch

    return load_policy(name)


def _source(first: "Policy | None", env: dict[str, object]) -> Source:
    names_a_game = env.get("name") in game_names() and "_target_" not in env
    if first is not None and ("name" not in env or (not names_a_game and _takes_any_option(first, env))):
        from gridarena.models.policy import own_source

        return own_source(first, env)
    if "name" in env or "_target_" in env:
        return make_source(env)
    raise InputError(
        "env: no player is a run or policy folder, so name the game with env=<name>: " + ", ".join(game_names())
    )


def _takes_any_option(policy: "Policy", env: dict[str, object]) -> bool:
    """Whether it plays a user's env, which may have an option called `name`."""
    if "_target_" not in policy.env:
        return False
    require_env(policy.env, env)
    return is_custom(policy.env | env)


def _champion(source: Source) -> str:
    if (name := champion_of(source)) is None:
        raise InputError(f"players: no {CHAMPION} comes with {source.name}; there are {', '.join(champion_names())}")
    return name


def _trained(name: str, policy: "Policy", source: Source, sample: bool | None, shield: bool) -> Trained:
    from gridarena.models.policy import check_fit

    check_fit(policy, source, name)
    player = Trained(name, policy, policy.description.sample if sample is None else sample, shield=shield)
    player.equip(source)  # refuses a bound that cannot be met in this game
    return player


def _other(name: str, source: Source, language: LanguageSettings | None) -> Player:
    kind, colon, rest = name.partition(":")
    if colon and kind == OWN:
        return Own(name, rest, source)
    if colon and kind in SPEAKERS:
        if language is None:
            raise InputError(f"players: {name} can play only in 'gridarena evaluate'")
        return LanguagePlayer(name, source, language)
    if kind == OPTIMAL:
        return Optimal(name, source)
    if colon and kind in SCHEMES:
        return Remote(name, source)
    search_players = source.search_player_names if isinstance(source, Game) else ()
    if split_budget(name)[0] in search_players:
        return ScriptedSearch(name)
    if name not in source.player_names:
        raise InputError(
            f"players: {name!r} is not a run or policy folder, nor a scripted player of {source.name}: "
            + ", ".join([*source.player_names, *search_players])
        )
    return Scripted(name)

"""`gridarena dashboard`: a W&B workspace with a panel for each figure that matters."""

from collections.abc import Mapping
from typing import Any

from gridarena.errors import InputError
from gridarena.options import Name, Options
from gridarena.training.config import Project
from gridarena.training.runs.tracking import AXIS, NO_KEY, TABLE, VIDEO, login, quiet_wandb

# For each section, each panel's title and the pattern of the metrics that it draws.
CURVES = {
    "Strength": {
        "Strength": "eval/strength(_low|_high)?",
        "Wins against fixed opponents": "eval/(.+/)?win_rate",
        "Score when judged": "eval/(.+/)?score_mean",
    },
    "Games": {
        "Return": "game/(.+/)?return",
        "Score": "game/score",
        "Turns": "game/turns",
        "Games cut off": "game/truncation_rate",
        "Curriculum stage": "curriculum/stage",
    },
    "Learning": {
        "Entropy": "train/entropy",
        "Explained variance": "train/explained_variance",
        "Value loss": "train/value_loss",
        "KL of an update": "train/kl",
        "Clipped share": "train/clip_fraction",
        "Gradient norm": "train/grad_norm",
        "Learning rate": "train/lr",
    },
    "Failure replay": {
        "Replays survived": "replay/survival_rate",
        "Share of steps replayed": "replay/step_share",
        "Failures in the pool": "replay/pool_size",
    },
    "League": {"Score against opponents": "league/.+/score", "Size": "league/size"},
    "Safety": {
        "Episodes with a cost": "game/violation_rate",
        "Collisions so far": "safety/collisions",
        "Lagrange multiplier": "safety/multiplier",
    },
    "Throughput": {
        "Agent steps a second": "speed/agent_steps_per_second",
        "Seconds of an iteration": "speed/(sampling|learning)_seconds",
        "Memory, GB": "speed/memory_gb",
        "Remote workers": "cluster/(runners|learners)",
    },
}


class _Place(Options):
    entity: Name
    project: Project


class DashboardConfig(Options):
    wandb: _Place
    name: Name


def workspace(config: DashboardConfig) -> Any:
    quiet_wandb()
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as workspaces

    sections: dict[str, list[Any]] = {
        section: [
            panels.LinePlot(title=title, x=AXIS, metric_regex=f"^{pattern}$") for title, pattern in curves.items()
        ]
        for section, curves in CURVES.items()
    }
    sections["Strength"] += [
        panels.MediaBrowser(title="A game", media_keys=[VIDEO]),
        panels.WeavePanelSummaryTable(table_name=TABLE),
    ]
    return workspaces.Workspace(
        entity=config.wandb.entity,
        project=config.wandb.project,
        name=config.name,
        sections=[workspaces.Section(name=name, panels=each, is_open=True) for name, each in sections.items()],
        settings=workspaces.WorkspaceSettings(x_axis=AXIS),
    )


def dashboard(given: Mapping[str, Any]) -> None:
    made = workspace(config := DashboardConfig.parse(given))
    if not login():
        raise InputError(f"a workspace lives on W&B's server, and {NO_KEY}")
    try:
        api = quiet_wandb().Api()
        if all(project.name != config.wandb.project for project in api.projects(config.wandb.entity)):
            api.create_project(config.wandb.project, config.wandb.entity)
        made.save()
    except Exception as error:  # W&B raises many kinds, from several libraries
        raise InputError(f"W&B did not save the workspace: {error}") from None
    print(made.url)

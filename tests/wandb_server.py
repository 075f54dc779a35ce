"""Enough of W&B's API to open and resume a run, to take its history and to save a workspace."""

import base64
import contextlib
import gzip
import json
from types import SimpleNamespace

from tests.servers import json_server

KEY = "k" * 40


@contextlib.contextmanager
def wandb_server(commands, is_down=lambda: False):
    """Yields what it has been sent. It keeps the first line that it gets for a place in a history."""
    state = SimpleNamespace(has_project=False, has_run=False, views=[], history=[], exit_codes=[], keys=set())

    def answer(request):
        if is_down():
            return 503, {}
        state.keys.add(base64.b64decode(request.headers.get("Authorization", " ").split(" ")[1]).decode()[4:])
        asked = json.loads(gzip.decompress(request.content) if request.content[:2] == b"\x1f\x8b" else request.content)
        if "query" in asked:
            return 200, _graphql(asked["query"], asked.get("variables") or {}, state)
        if part := asked.get("files", {}).get("wandb-history.jsonl"):
            state.history += map(json.loads, part["content"][max(0, len(state.history) - part["offset"]) :])
        state.exit_codes += [asked["exitcode"]] if "exitcode" in asked else []
        return 200, {}

    with json_server(answer) as url:
        commands.env |= {"WANDB_BASE_URL": url, "WANDB_API_KEY": KEY}
        yield state


def _graphql(query, variables, state):
    project = {"id": "1", "name": "gridarena", "entity": {"id": "1", "name": "team"}}
    run = {"id": "1", "name": "run", "displayName": "run", "project": project, "historyLineCount": len(state.history)}
    so_far = run | {"logLineCount": 0, "eventsLineCount": 0, "summaryMetrics": "{}", "config": "{}", "eventsTail": "[]"}
    so_far |= {"historyTail": json.dumps([json.dumps(row) for row in state.history[-1:]]), "wandbConfig": '{"t": 1}'}
    data = {
        "viewer": {"id": "1", "entity": "team", "username": "tester", "teams": {"edges": []}},
        "models": {"edges": [], "pageInfo": {"__typename": "PageInfo", "endCursor": None, "hasNextPage": False}},
        "model": {**project, "bucket": so_far if state.has_run else None},
        "upsertBucket": {"bucket": run, "inserted": not state.has_run},
        "upsertView": {"view": {"id": "1", "name": variables.get("name"), "updatedAt": "2026-01-01T00:00:00"}},
        "createArtifact": {"artifact": {"id": "1", "state": "COMMITTED", "artifactSequence": {}}},
        "createRunFiles": {"runID": "1", "uploadHeaders": [], "files": []},
    }
    state.has_project |= "upsertModel" in query
    state.has_run |= "upsertBucket" in query
    if "upsertView" in query:
        if not state.has_project:
            return {"errors": [{"message": "project not found"}]}
        state.views.append(variables["spec"])
    return {"data": data}

"""Enough of W&B's API to open and resume a run, to take its history and artifacts, and to save a workspace."""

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
    state.files, state.committed = {}, set()

    def answer(request):
        if is_down():
            return 503, {}
        if request.command == "PUT":
            state.files[request.path.removeprefix("/")] = request.content
            return 200, {}
        key = base64.b64decode(request.headers.get("Authorization", " ").split(" ")[1]).decode().removeprefix("api:")
        state.keys.add(key)
        if key != KEY:
            return 401, {"errors": [{"message": "user is not logged in"}]}
        asked = json.loads(gzip.decompress(request.content) if request.content[:2] == b"\x1f\x8b" else request.content)
        if "query" in asked:
            return 200, _graphql(asked["query"], asked.get("variables") or {}, state)
        if part := asked.get("files", {}).get("wandb-history.jsonl"):
            state.history += map(json.loads, part["content"][max(0, len(state.history) - part["offset"]) :])
        state.exit_codes += [asked["exitcode"]] if "exitcode" in asked else []
        return 200, {}

    with json_server(answer) as url:
        state.url = url
        commands.env |= {"WANDB_BASE_URL": url, "WANDB_API_KEY": KEY}
        yield state


def _graphql(query, variables, state):
    project = {"id": "1", "name": "gridarena", "entity": {"id": "1", "name": "team"}}
    run = {"id": "1", "name": variables.get("name"), "displayName": "run", "project": project}
    run["historyLineCount"] = len(state.history)
    so_far = run | {"logLineCount": 0, "eventsLineCount": 0, "summaryMetrics": "{}", "config": "{}", "eventsTail": "[]"}
    so_far |= {"historyTail": json.dumps([json.dumps(row) for row in state.history[-1:]]), "wandbConfig": '{"t": 1}'}
    data = {
        "viewer": {"id": "1", "entity": "team", "username": "tester", "teams": {"edges": []}},
        "serverInfo": {"features": []},
        "models": {"edges": [], "pageInfo": {"__typename": "PageInfo", "endCursor": None, "hasNextPage": False}},
        "model": {**project, "bucket": so_far if state.has_run else None},
        "upsertBucket": {"bucket": run, "inserted": not state.has_run},
        "upsertView": {"view": {"id": "1", "name": variables.get("name"), "updatedAt": "2026-01-01T00:00:00"}},
    }
    data |= _uploads(query, variables, state)
    state.has_project |= "upsertModel" in query
    state.has_run |= "upsertBucket" in query
    if "upsertView" in query:
        if not state.has_project:
            return {"errors": [{"message": "project not found"}]}
        state.views.append(variables["spec"])
    return {"data": data}


def _uploads(query, variables, state):
    """An artifact's id is its name, and its files go to <name>/<path>. A run's own files go to <path>."""

    def place(name, *folder):
        return {"name": name, "uploadUrl": "/".join([state.url, *folder, name]), "uploadHeaders": []}

    if "createRunFiles" in query:
        return {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": list(map(place, variables["files"]))}}
    if "createArtifact(" in query:
        name = variables["input"]["artifactCollectionName"]
        return {"createArtifact": {"artifact": {"id": name, "state": "PENDING", "artifactSequence": {}}}}
    if "createArtifactManifest" in query:
        return {"createArtifactManifest": {"artifactManifest": {"id": "1", "file": place("manifest")}}}
    if "createArtifactFiles" in query:
        files = [(each["name"], each["artifactID"]) for each in variables["input"]["artifactFiles"]]
        edges = [{"node": place(name, artifact) | {"artifact": {"id": artifact}}} for name, artifact in files]
        return {"createArtifactFiles": {"files": {"edges": edges}}}
    if "commitArtifact" in query:
        state.committed.add(variables["artifactID"])
    return {}

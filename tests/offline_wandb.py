"""Reading an offline W&B run back."""

import json
from types import SimpleNamespace

from wandb.proto.wandb_internal_pb2 import Record


def read_run(run_dir):
    """All that was logged, over all of a run's resumes."""
    files = sorted(run_dir.glob("wandb/*run-*/*.wandb"))
    records = [Record.FromString(content) for file in files for content in _records(file.read_bytes())]

    def of_kind(kind):
        return [getattr(record, kind) for record in records if record.HasField(kind)]

    run = of_kind("run")[-1]
    return SimpleNamespace(
        id=run.run_id,
        name=run.display_name,
        group=run.run_group,
        config=_as_dict(run.config.update),
        history=[_as_dict(history.item) for history in of_kind("history")],
        axes={metric.step_metric for metric in of_kind("metric")},
        exit_codes=[each.exit_code for each in of_kind("exit")],
        artifacts=of_kind("artifact"),
    )


def _as_dict(items):
    return {".".join(item.nested_key) or item.key: json.loads(item.value_json) for item in items}


def _records(content):
    """The records of a .wandb file, which is a LevelDB log after a header of 7 bytes."""
    at, record = 7, b""
    while at + 7 <= len(content):
        if (left := 32768 - at % 32768) < 7:
            at += left
            continue
        length, kind = int.from_bytes(content[at + 4 : at + 6], "little"), content[at + 6]
        record += content[at + 7 : at + 7 + length]
        at += 7 + length
        if kind in (1, 4):  # whole, or the last piece
            yield record
            record = b""

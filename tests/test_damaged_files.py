"""A damaged policy is refused, and never played."""

import json
import shutil

import pytest

import gridarena
from gridarena import InputError, archive
from gridarena.keys import changed, flatten
from tests.support import results_of, untrained_policy


def test_weights_that_end_in_zeros(tmp_path):
    untrained_policy(tmp_path)
    content = (tmp_path / "weights.safetensors").read_bytes()
    (tmp_path / "weights.safetensors").write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    with pytest.raises(InputError, match=r"weights\.safetensors is damaged"):
        gridarena.load_policy(tmp_path)


def test_a_checkpoint_of_a_later_format_as_a_player(trained_run, tmp_path):
    *_, path = sorted((shutil.copytree(trained_run[0], tmp_path / "run", symlinks=True) / "checkpoints").iterdir())
    path.write_bytes(archive.pack(archive.unpack(path.read_bytes()) | {"format": 99}))
    with pytest.raises(InputError, match="has format 99"):
        results_of(tmp_path, f"players=[{path},random]")


@pytest.mark.parametrize("junk", ["x", [[]], -1.5])
def test_junk_at_any_place_of_a_description(tmp_path, junk):
    policy = untrained_policy(tmp_path / "policy")
    whole = json.loads((path := tmp_path / "policy/policy.json").read_text())
    keys = [key for key in flatten(whole) if key.startswith(("network.inputs", "format", "frame", "env.name"))]
    for content in (junk, changed(whole, {"network.inputs.shape": []}), *(changed(whole, {key: junk}) for key in keys)):
        path.write_text(json.dumps(content))
        with pytest.raises(InputError):
            results_of(tmp_path, f"players=[{policy},random]")


def test_damaged_metrics_cost_only_their_lines(trained_run, tmp_path):
    run = shutil.copytree(trained_run[0], tmp_path / "run", symlinks=True)
    with (run / "metrics.jsonl").open("ab") as file:
        file.write(b'[]\n\xff\0\0\n{"agent_steps": "x"}\n{"agent_st')
    assert gridarena.Run(run).metrics == gridarena.Run(trained_run[0]).metrics
    assert results_of(tmp_path, f"players=[{run},random]", "html=true")["players"][0]["games"] == 20

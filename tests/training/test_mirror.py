"""Mirrors on a real S3 server, and on a disk."""

import json

import pytest

import gridarena
from gridarena import InputError
from gridarena.files import below
from gridarena.training.runs.mirror import Mirror, Stamp
from tests.servers import free_port, start_s3
from tests.support import TINY, assert_same, make_task, metrics_of


def test_a_run_goes_on_elsewhere_from_s3_and_outlasts_an_outage(commands):
    server = start_s3(commands)
    same = ("train", *TINY, "mirror=s3://bucket/my run", "checkpoint.every_seconds=0", "evaluation.every_seconds=null")
    here, there = commands.folder / "here", commands.folder / "there"

    commands.run(*same, "run_dir=here", "stop.steps=4000")
    kept = sorted(path.name for path in (commands.folder / "s3/bucket/my run/checkpoints").iterdir())
    assert kept == sorted(path.name for path in (here / "checkpoints").iterdir())
    assert "cannot use s3://absent/run" in commands.run(*same, "mirror=s3://absent/run", status=2).stderr

    process = commands.start(*same, "run_dir=there", "stop.steps=20000")
    assert "Resuming" in process.stdout.readline()
    server.kill()
    stderr = commands.finish(process, status=2).stderr
    assert "is behind" in stderr
    assert "error: mirror: the last upload to s3://bucket/my run has failed" in stderr
    assert metrics_of(there)[: len(metrics_of(here))] == metrics_of(here)
    gridarena.train(f"run_dir={here}", "mirror=null", "stop.steps=20000")
    assert_same(gridarena.load_policy(there).weights, gridarena.load_policy(here).weights)
    stored = (path for run in (here, there) for path in run.rglob("*") if path.is_file())
    assert not any(commands.env["AWS_SECRET_ACCESS_KEY"].encode() in path.read_bytes() for path in stored)


def send(folder, stamp, files, warn=pytest.fail):
    with Mirror(str(folder), ["one"], warn) as mirror:
        mirror.fetch(stamp)
        mirror.send(stamp, files)


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("gridarena.training.runs.mirror.RETRY_AFTER_SECONDS", (0, 0))


def test_the_last_upload_is_tried_again(tmp_path):
    (obstacle := tmp_path / "two").touch()
    send(tmp_path, Stamp("a", 1), {"one": b"1", "two/three": b"3"}, warn=lambda _: obstacle.unlink())
    assert Mirror(str(tmp_path), ["one"], print).fetch(None) == {"one": b"1", "two/three": b"3"}


def test_a_bucket_of_googles_that_does_not_answer_is_given_up(monkeypatch):
    monkeypatch.setattr("gridarena.training.runs.storage.GCS_RETRY_SECONDS", 0.1)
    uri = f"gs://anonymous@bucket/run?scheme=http&endpoint_override=127.0.0.1:{free_port()}"
    with pytest.raises(InputError, match=r"mirror: cannot use gs://.*Retry policy exhausted"):
        Mirror(uri, ["one"], print).fetch(None)


def test_only_a_mirror_that_is_ahead_is_fetched_and_only_its_own_files_are_deleted(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    send(tmp_path, Stamp("a", 1), {"one": b"1", "old/one": b"1"})
    send(tmp_path, Stamp("a", 2), {"one": b"", "two.gz": b"2"})
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} == {
        "notes.txt",
        "one",
        "two.gz",
        "manifest.json",
    }
    mirror = Mirror(str(tmp_path), ["one"], print)
    assert mirror.fetch(None) == mirror.fetch(Stamp("a", 1)) == {"one": b"", "two.gz": b"2"}
    assert mirror.fetch(Stamp("a", 2)) == {}
    with pytest.raises(InputError, match="holds another run"):
        mirror.fetch(Stamp("b", 1))


def test_an_upload_that_breaks_off_leaves_the_one_before(tmp_path):
    warnings = []
    send(tmp_path, Stamp("a", 1), {"one": b"1"})
    with pytest.raises(InputError, match=r"the last upload to .* has failed"):
        send(tmp_path, Stamp("a", 2), {"two": b"2", "two/cannot be": b""}, warnings.append)
    assert len(warnings) == 1
    assert Mirror(str(tmp_path), ["one"], print).fetch(None) == {"one": b"1"}


def test_a_place_that_holds_something_else_is_refused_but_not_a_broken_first_upload(tmp_path):
    with pytest.raises(InputError, match="has failed"):
        send(tmp_path / "broken", Stamp("a", 1), {"one": b"1", "one/cannot be": b""}, warn=str)
    send(tmp_path / "broken", Stamp("a", 2), {"one": b"2"})
    with pytest.raises(InputError, match="holds another run"):
        Mirror(str(tmp_path / "broken"), ["sweep.json"], print).fetch(None)
    (tmp_path / "one").write_text("mine")
    with pytest.raises(InputError, match="not a mirror, and its one would be overwritten"):
        send(tmp_path, Stamp("a", 1), {"one": b"1"})
    with pytest.raises(InputError, match="run_dir itself"):
        make_task("run_dir=a", "mirror=./a")


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"format": 9}, "has format 9"),
        ([], "is damaged"),
        ({"format": 1, "identity": "a", "progress": 1, "files": ["../x"]}, "outside the folder"),
    ],
)
def test_a_bad_manifest(tmp_path, manifest, message):
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=message):
        Mirror(str(tmp_path), ["one"], print).fetch(None)


def test_a_part_of_a_mirror_keeps_its_options():
    assert below("s3://bucket/a/?region=x", "3") == "s3://bucket/a/3?region=x"

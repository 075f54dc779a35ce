"""What can be checked of deploy/ without Docker or Kubernetes."""

import re
import subprocess

import pytest
import yaml

from gridarena.training.config import TrainConfig
from tests.support import ROOT, config


def test_the_kuberay_job_has_what_token_authentication_needs_and_a_valid_command():
    """KubeRay's validation refuses `authOptions` without a `rayVersion`."""
    job = yaml.safe_load((ROOT / "deploy/kuberay-job.yaml").read_text())["spec"]
    assert job["rayClusterSpec"]["authOptions"] == {"mode": "token"}
    assert f"ray=={job['rayClusterSpec']['rayVersion']}" in (ROOT / "constraints.txt").read_text().split()
    (workers,) = job["rayClusterSpec"]["workerGroupSpecs"]
    cpus = workers["replicas"] * workers["template"]["spec"]["containers"][0]["resources"]["limits"]["cpu"]
    assert TrainConfig.parse(config(*job["entrypoint"].split()[1:])).cluster.learners == cpus


def test_an_image_gets_the_package_and_nothing_else():
    first, *rest = (line for line in (ROOT / ".dockerignore").read_text().splitlines() if line[0] != "#")
    folders = ["gridarena", *(path.name for path in (ROOT / "gridarena").iterdir() if path.is_symlink())]
    allowed = {line[1:] for line in rest if line[0] == "!"}
    assert (first, allowed) == ("*", {*folders, "pyproject.toml", "constraints.txt", "README.md", "LICENSE"})


@pytest.mark.parametrize("image", ["Dockerfile", "Dockerfile.serve"])
def test_an_image_has_a_compiler_before_it_installs(image):
    assert re.search(r"apt-get install .* gcc libc6-dev.*pip install", (ROOT / "deploy" / image).read_text(), re.DOTALL)


def test_the_training_image_has_the_gpu_extra():
    assert "'/src[gpu]'" in (ROOT / "deploy/Dockerfile").read_text()


@pytest.mark.parametrize(("target", "installed"), [("train", "."), ("test", "'.[dev]'"), ("install-gpu", "'.[gpu]'")])
def test_make_installs_only_what_its_target_needs_and_shows_it(tmp_path, target, installed):
    plan = subprocess.run(["make", "-n", target, f"VENV={tmp_path}"], cwd=ROOT, capture_output=True, text=True).stdout
    assert re.findall(r"pip install (.*)", plan) == [f"--constraint constraints.txt --editable {installed}"]

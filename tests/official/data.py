"""Recordings of the official engine and ladder. They may not be shipped, so tests that need them skip without."""

import os
from pathlib import Path

import pytest

from tests.support import ROOT

RECORDINGS = Path(os.environ.get("GRIDARENA_OFFICIAL_DATA", ROOT.parent / "shared/games/official"))
needs_recordings = pytest.mark.skipif(
    not RECORDINGS.is_dir(), reason="GRIDARENA_OFFICIAL_DATA does not name the official engine's recordings"
)

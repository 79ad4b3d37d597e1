"""The scenes with real programs. scripts/scenes installs those, and runs these."""

import tempfile
from pathlib import Path

import pytest
from scenes.programs import RealScene
from support.stage import live_stage


@pytest.fixture
def scene(cgroup):
    """Its folder is open to the users that the servers run as."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        with live_stage(cgroup, folder) as stage, RealScene(stage, folder) as made:
            yield made
            made.shell.run(f"touch {folder}/log")
            print(*(folder / "log").read_text().splitlines()[-5:], sep="\n")

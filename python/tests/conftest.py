import json
import os
import subprocess
from pathlib import Path

import pytest

PROGRAM = os.environ.get("VINDEX", Path(__file__).parents[2] / "target/debug/vindex")


@pytest.fixture
def cli():
    """Runs the program in a folder, and gives its first line of JSON."""

    def run(folder, *arguments):
        lines = subprocess.run([PROGRAM, "--json", *arguments], cwd=folder, check=True, capture_output=True).stdout
        return json.loads(lines.splitlines()[0])

    return run

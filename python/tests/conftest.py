import json
import os
import subprocess
from pathlib import Path

import pytest

PROGRAM = os.environ.get("VINDEX", Path(__file__).parents[2] / "target/debug/vindex")


@pytest.fixture
def program():
    """Runs the program in a folder, with JSON as its output."""

    def run(folder, *arguments):
        return subprocess.run([PROGRAM, "--json", *arguments], cwd=folder, capture_output=True, text=True)

    return run


@pytest.fixture
def cli(program):
    """The first line of JSON of a run that has to succeed."""

    def run(folder, *arguments):
        done = program(folder, *arguments)
        done.check_returncode()
        return json.loads(done.stdout.splitlines()[0])

    return run

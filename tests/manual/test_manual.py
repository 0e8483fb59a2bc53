"""The manual's commands and recipes are run as they stand there."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("VINDEX", ROOT / "target/debug/vindex")).absolute()
TASKS = {task.split("\n")[0]: task for task in (ROOT / "docs/guide.md").read_text().split("\n## ")[1:]}
NUMBER = re.compile(r'(?<=\s)[\d,]+(?= calls?\b)|(?<="calls":)\d+|(\d+\.\d+)')


def blocks(text, language):
    return re.findall(f"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def outputs(commands, folder):
    """What each command prints in one shell, in a folder that looks like the repository's root."""
    for name in ("fixtures", "examples"):
        (folder / name).symlink_to(ROOT / name)
    path = os.pathsep.join([str(PROGRAM.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    script = "".join(f"{command}\nprintf '\\0'\n" for command in commands)
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env={**os.environ, "PATH": path}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().split("\0")[:-1]


def is_alike(shown, printed):
    """Another processor rounds in other ways, and its searches take a few calls more or fewer."""
    margins = [(0.01 if found[1] else 1 / 3, float(found[0].replace(",", ""))) for found in NUMBER.finditer(shown)]
    numbers = [float(found[0].replace(",", "")) for found in NUMBER.finditer(printed)]
    return NUMBER.sub("#", shown).split() == NUMBER.sub("#", printed).split() and all(
        number == pytest.approx(value, rel=margin) for number, (margin, value) in zip(numbers, margins, strict=True)
    )


def fits(shown, printed):
    if not shown or not printed:
        return shown == printed
    if shown[0] == "...":
        return any(fits(shown[1:], printed[skipped:]) for skipped in range(1, len(printed) + 1))
    return is_alike(shown[0], printed[0]) and fits(shown[1:], printed[1:])


def test_the_comparison_sees_other_words_distances_and_counts():
    shown = ["q: exact, 30 calls", "1 0.500 fish-1", "..."]
    assert fits(shown, ["q: exact, 33 calls", "1 0.501 fish-1", "2"])
    for old, new in [("30", "60"), ("0.500", "0.600"), ("fish-1", "fish-2"), ("exact", "approximate")]:
        assert not fits(shown, [line.replace(old, new) for line in shown])


@pytest.mark.parametrize("task", TASKS)
def test_the_guides_commands_print_what_it_shows(task, tmp_path):
    steps = [step.splitlines() for block in blocks(TASKS[task], "console") for step in re.split(r"(?m)^\$ ", block)[1:]]
    assert steps
    for (command, *shown), printed in zip(steps, outputs([step[0] for step in steps], tmp_path), strict=True):
        assert fits(shown, printed.splitlines()), f"$ {command}\n{printed}"


def test_the_readmes_first_result_is_true(tmp_path):
    readme = (ROOT / "README.md").read_text()
    commands = blocks(readme, "sh")[0].strip().replace("cargo run --release --", "vindex").split(" && ")
    assert fits(blocks(readme, "text")[0].splitlines(), outputs(commands, tmp_path)[-1].splitlines())


@pytest.mark.filterwarnings("ignore:using precomputed metric")
def test_the_recipes_find_the_classes(tmp_path, monkeypatch):
    from scipy.spatial.distance import cdist
    from sklearn.cluster import DBSCAN

    monkeypatch.chdir(tmp_path)
    # Compiling UMAP takes longer than running it plainly.
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    exec("\n".join(blocks((ROOT / "docs/sklearn.md").read_text(), "python")), names := {})
    distances = cdist(names["X"], names["X"], names["distance"])
    assert names["scores"].min() > 0.95 and max(names["clusters"]) >= 2
    assert (names["clusters"] == DBSCAN(eps=0.3, metric="precomputed").fit_predict(distances)).all()
    for points in (names["places"], names["layout"]):
        assert np.mean(names["y"][cdist(points, points).argsort()[:, 1]] == names["y"]) > 0.95


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {name}#{anchor}"

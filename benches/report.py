"""The report: what it costs beside the build, how fast its page is, and how well its map keeps neighbours.

pip install numpy pillow playwright
python benches/report.py target/release/vindex FOLDER [cost|map]...
"""

import csv
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

SIZE = 100_000
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# From an event until the frame after the one that shows its result.
MILLISECONDS = """(target, click) => {
    const { x, y } = target.getBoundingClientRect(), start = performance.now();
    for (const kind of click ? ["click"] : ["pointerdown", "pointerup"]) {
        target.dispatchEvent(new PointerEvent(kind, { clientX: x, clientY: y, bubbles: true }));
    }
    return new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start))));
}"""


def run(program: str, scratch: Path, *words: object) -> tuple[str, float]:
    start = time.perf_counter()
    done = subprocess.run([program, *map(str, words)], cwd=scratch, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr, time.perf_counter() - start


def cost(program: str, folder: Path, scratch: Path) -> None:
    """Colour patches of 8 x 8 pixels, labelled with the class of their photo."""
    rng, patches, labels = np.random.default_rng(0), [], []
    for name, label in (line.split() for line in (folder / "wang1000/labels.tsv").open()):
        pixels = np.asarray(Image.open(folder / "wang1000/images" / name).convert("RGB"))
        for y, x in rng.integers(0, np.array(pixels.shape[:2]) - 8, (SIZE // 1000, 2)):
            patches.append(pixels[y : y + 8, x : x + 8].ravel())
            labels.append(label)
    np.save(scratch / "patches.npy", patches)
    (scratch / "labels.txt").write_text("\n".join(labels))
    print("| command | calls | seconds |\n|---|---|---|")
    for words in [("build", "patches.npy", "--labels", "labels.txt"), ("report",)]:
        said, seconds = run(program, scratch, *words)
        print(f"| `{words[0]}` | {re.findall(r'(?:built with|at most) ([0-9,]+) calls', said)[0]} | {seconds:.0f} |")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
        start = time.perf_counter()
        page.goto((scratch / "report.html").as_uri())
        page.locator("#map").evaluate(MILLISECONDS)
        print(f"\n{(scratch / 'report.html').stat().st_size / 1e6:.1f} MB, open in {time.perf_counter() - start:.1f} s")
        page.locator("#map").scroll_into_view_if_needed()
        targets, rounds = {"a dot": ".dot", "a card": "#neighbors button", "a class": "#legend button"}, []
        for n in range(9):
            page.evaluate("location.hash = ''")
            page.click("[aria-label='Show all']")
            page.wait_for_timeout(300)
            rounds.append([page.locator(own).nth(n).evaluate(MILLISECONDS, own != ".dot") for own in targets.values()])
        for name, times in zip(targets, np.transpose(rounds), strict=True):
            print(f"a click on {name}: {np.median(times):.0f} ms, and {max(times):.0f} at most")
        print(page.inner_text("#notes"))


def nearest(distances: Any) -> list[set[int]]:
    return [set(row) for row in np.argsort(distances + np.diag(np.full(len(distances), np.inf)))[:, :10].tolist()]


def kept(program: str, folder: Path, scratch: Path) -> None:
    run(program, scratch, "build", folder / "mpeg7/images", "--labels", folder / "mpeg7/labels.tsv", "--force")
    run(program, scratch, "matrix", folder / "mpeg7/images", "-o", "all.npy")
    truth = nearest(np.load(scratch / "all.npy"))
    for name, options in [("the links", []), ("all pairs", ["--all-pairs"])]:
        run(program, scratch, "report", "--map", "map.csv", *options)
        dots = np.array([[row["x"], row["y"]] for row in csv.DictReader((scratch / "map.csv").open())], float)
        on_map = nearest(np.linalg.norm(dots[:, None] - dots, axis=2))
        print(f"from {name}: {np.mean([len(a & b) / 10 for a, b in zip(truth, on_map, strict=True)]):.3f}")


def main(program: str, folder: str, *parts: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts or ("cost", "map"):
            {"cost": cost, "map": kept}[part](str(Path(program).resolve()), Path(folder).resolve(), Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])

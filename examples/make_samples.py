#!/usr/bin/env python3
"""Generates the guide's photos, series and proteins: `examples/make_samples.py fixtures`. It needs NumPy and Pillow."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

WIDTH, HEIGHT, STEPS = 192, 144, 48
rng = np.random.default_rng(0)


def between(low: float, high: float) -> float:
    return float(rng.uniform(low, high))


def tint(*color: int) -> tuple[int, ...]:
    return tuple(int(value) for value in np.clip(rng.normal(color, 18), 0, 255))


def boat(draw: ImageDraw.ImageDraw, x: float, y: float, size: float) -> None:
    draw.polygon([(x - size, y), (x + size, y), (x + size / 2, y + size / 3), (x - size / 2, y + size / 3)], "brown")
    draw.polygon([(x, y - 2), (x, y - 1.8 * size), (x + 0.9 * size, y - 2)], "white")
    draw.polygon([(x - 2, y - 2), (x - 2, y - 1.4 * size), (x - 0.7 * size, y - 2)], tint(230, 90, 60))


def fir(draw: ImageDraw.ImageDraw, x: float, y: float, size: float) -> None:
    draw.rectangle([x - size / 8, y - size / 2, x + size / 8, y], tint(90, 60, 30))
    for level in range(3):
        base, half = y - size * (0.4 + level / 2), size * (0.8 - level / 5)
        draw.polygon([(x - half, base), (x + half, base), (x, base - size)], tint(20, 90, 40))


def tower(draw: ImageDraw.ImageDraw, x: float, y: float, size: float) -> None:
    draw.rectangle([x - size / 2, y - 3 * size, x + size / 2, y], tint(80, 80, 95))
    for left in np.arange(x - size / 2 + 2, x + size / 2 - 3, 5):
        for top in np.arange(y - 3 * size + 3, y - 4, 7):
            draw.rectangle([left, top, left + 2, top + 3], "yellow" if rng.random() < 0.6 else "black")


def scene(thing: Callable[[ImageDraw.ImageDraw, float, float, float], None], ground: tuple[int, ...]) -> Image.Image:
    image, horizon = Image.new("RGB", (WIDTH, HEIGHT), tint(150, 190, 230)), between(60, 95)
    draw = ImageDraw.Draw(image)
    draw.circle((between(10, WIDTH - 10), between(10, 35)), between(6, 13), tint(250, 230, 130))
    draw.rectangle([0, horizon, WIDTH, HEIGHT], tint(*ground))
    for y in sorted(rng.uniform(horizon + 8, HEIGHT - 10, rng.integers(1, 6))):
        thing(draw, between(20, WIDTH - 20), y, between(14, 30))
    return image


def write_photos(folder: Path) -> None:
    kinds = [("boats", boat, (30, 90, 160)), ("forest", fir, (110, 160, 70)), ("town", tower, (120, 120, 120))]
    for name, thing, ground in kinds:
        (folder / "photos" / name).mkdir(parents=True, exist_ok=True)
        for number in range(1, 5):
            scene(thing, ground).save(folder / f"photos/{name}/{number}.jpg", quality=80)
    Image.open(folder / "photos/boats/2.jpg").crop((8, 6, 184, 138)).save(folder / "cropped.jpg", quality=90)


def write_series(path: Path, prefix: str, count: int) -> None:
    """Each has one event at some time and of some length: a plateau, a rise or a fall."""
    lines = [",".join(["id", "label", *(f"t{step}" for step in range(STEPS))])]
    for number in range(count):
        start, length, values = rng.integers(4, 14), rng.integers(14, 30), rng.normal(0, 0.5, STEPS)
        label, ends = [("plateau", (6, 6)), ("rise", (0, 6)), ("fall", (6, 0))][number % 3]
        values[start : start + length] += np.linspace(ends[0], ends[1], length)
        lines.append(",".join([f"{prefix}-{number + 1}", label, *(f"{value:.1f}" for value in values)]))
    path.write_text("\n".join(lines) + "\n")


def write_proteins(folder: Path) -> None:
    residues = list("ACDEFGHIKLMNPQRSTVWY")
    ancestors = rng.choice(residues, (30, 80))

    def member(name: str, family: int) -> str:
        mutated = np.where(rng.random(80) < 0.2, rng.choice(residues, 80), ancestors[family])
        return f">{name}\n{''.join(mutated)}\n"

    members = [member(f"family{family + 1}-{letter}", family) for family in range(30) for letter in "abcd"]
    (folder / "proteins.fasta").write_text("".join(members))
    (folder / "new-protein.fasta").write_text(member("unknown", 6))


if __name__ == "__main__":
    fixtures = Path(sys.argv[1])
    write_photos(fixtures)
    write_series(fixtures / "series.csv", "old", 150)
    write_series(fixtures / "new-series.csv", "new", 3)
    write_proteins(fixtures)

"""Collections of photos: `photo` beside its reference, its copies and groups, and what a `sync` costs.

pip install numpy pillow torch transformers
python benches/photos.py target/release/vindex FOLDER [reference|copies|sync]...
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance

RADII = (0.4, 0.5, 0.6, 0.7, 0.8)


def cropped(photo: Image.Image, share: float, across: float = 0.5, down: float = 0.5) -> Image.Image:
    left, top = across * (1 - share) * photo.width, down * (1 - share) * photo.height
    return photo.crop((left, top, left + share * photo.width, top + share * photo.height))


COPIES: dict[str, tuple[Callable[[Image.Image], Image.Image], int]] = {
    "cropped to 70% of each side": (lambda photo: cropped(photo, 0.7), 90),
    "grey": (lambda photo: photo.convert("L"), 90),
    "40% brighter": (lambda photo: ImageEnhance.Brightness(photo).enhance(1.4), 90),
    "half the size": (lambda photo: photo.reduce(2), 90),
    "JPEG of quality 30": (lambda photo: photo, 30),
}


class Bench:
    def __init__(self, program: str, folder: Path, scratch: Path) -> None:
        self.program, self.scratch, self.wang = Path(program).resolve(), scratch, folder.resolve() / "wang1000"
        self.photos = sorted((self.wang / "images").iterdir())

    def run(self, *words: object) -> list[Any]:
        command = [str(self.program), "-q", "--json", *map(str, words)]
        done = subprocess.run(command, cwd=self.scratch, stdout=subprocess.PIPE, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def timed(self, *words: object) -> tuple[Any, float]:
        start = time.perf_counter()
        return self.run(*words)[0], time.perf_counter() - start

    def vectors(self, index: str) -> Any:
        rows = np.array([line["vector"] for line in self.run("-i", index, "export") if "vector" in line])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def save(self, photo: Image.Image, name: str, **options: Any) -> Path:
        (self.scratch / name).parent.mkdir(exist_ok=True)
        photo.save(self.scratch / name, **options)
        return self.scratch / name

    def reference(self) -> None:
        """vindex's time is that of a whole build; the reference's is that of its model alone, at its best batch."""
        import torch
        from transformers import Dinov2Model

        squares = [Image.open(path).convert("RGB").resize((224, 224)) for path in self.photos[::10]]
        for number, square in enumerate(squares):
            self.save(square, f"squares/{number:03}.png")
        pixels = (np.array(squares) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        inputs = torch.tensor(pixels, dtype=torch.float32).permute(0, 3, 1, 2).contiguous()
        model = Dinov2Model.from_pretrained("facebook/dinov2-small").eval()
        print("| threads | ms a photo | the reference's | ratio | least cosine |\n|---|---|---|---|---|")
        for threads in sorted({1, os.cpu_count() or 1}):
            torch.set_num_threads(threads)
            times = []
            for batch in (1, 10):
                start = time.perf_counter()
                with torch.inference_mode():
                    tokens = torch.cat([model(part).pooler_output for part in inputs.split(batch)])
                times.append(time.perf_counter() - start)
            index = f"squares-{threads}"
            _, ours = self.timed("-i", index, "build", "squares", "--measure", "photo", "--threads", threads)
            cosines = (self.vectors(index) * torch.nn.functional.normalize(tokens).numpy()).sum(axis=1)
            each = [f"{1e3 * seconds / len(squares):.0f}" for seconds in (ours, min(times))]
            print(f"| {threads} | {each[0]} | {each[1]} | {ours / min(times):.2f} | {cosines.min():.6f} |")

    def copies(self) -> None:
        for measure in ("photo", "color"):
            labels = self.wang / "labels.tsv"
            self.run("-i", measure, "build", self.wang / "images", "--measure", measure, "--labels", labels)
            print(f"`{measure}`: precision {self.run('-i', measure, 'eval')[0]['overall']['precision']:.3f} at k = 10")
        originals = self.photos[::10]
        within = " | ".join(f"within {radius}" for radius in RADII)
        print(f"\n| copy | first under `color` | under `photo` | {within} |\n{'|---' * (3 + len(RADII))}|")
        for name, (change, quality) in COPIES.items():
            paths = [self.save(change(Image.open(path)), f"copies/{path.name}", quality=quality) for path in originals]
            cells = []
            for measure in ("color", "photo"):
                answers = self.run("-i", measure, "query", "-k", len(self.photos), *paths)
                found = [
                    next(
                        (rank, one["distance"])
                        for rank, one in enumerate(answer["neighbors"])
                        if one["id"] == str(path)
                    )
                    for path, answer in zip(originals, answers, strict=True)
                ]
                cells.append(np.mean([rank == 0 for rank, _ in found]))
            cells += [np.mean([distance <= radius for _, distance in found]) for radius in RADII]
            print(f"| {name} | {' | '.join(f'{share:.0%}' for share in cells)} |")
        vectors = self.vectors("photo")
        angles = np.arccos((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].clip(-1, 1))
        print(f"| of {len(angles):,} other pairs | | | {' | '.join(str((angles <= r).sum()) for r in RADII)} |")

    def sync(self) -> None:
        """Ten parts of each photo, under `color`."""
        rng, library = np.random.default_rng(0), self.scratch / "library"
        for path in self.photos:
            for part in range(10):
                self.save(cropped(Image.open(path), rng.uniform(0.5, 1), *rng.random(2)), f"library/{part}-{path.name}")
        print("| command | calls | seconds | of the build's |\n|---|---|---|---|")
        built, building = self.timed("build", "library")
        print(f"| `build` | {built['calls']:,} | {building:.1f} | |")

        def show(name: str) -> None:
            synced, seconds = self.timed("sync")
            print(f"| `sync`, {name} | {synced['calls']:,} | {seconds:.2f} | 1/{building / seconds:.0f} |")

        show("nothing changed")
        for name, path in zip(("new.jpg", "newer.jpg", "3-3.jpg"), self.photos[500:], strict=False):
            shutil.copy(path, library / name)
        (library / "1-1.jpg").rename(library / "moved.jpg")
        (library / "2-2.jpg").unlink()
        show("two added, and one each changed, moved and removed")


def main(program: str, folder: str, *parts: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(program, Path(folder), Path(scratch))
        for part in parts or ("reference", "copies", "sync"):
            getattr(bench, part)()
            print()


if __name__ == "__main__":
    main(*sys.argv[1:])

#!/usr/bin/env python3
"""A measure that stays running: the Jaccard distance between the words of two files or texts.

vindex build FOLDER --measure-server examples/measure_server.py --metric
"""

import json
import sys
from pathlib import Path


def words(item: dict[str, str]) -> set[str]:
    return set((item["text"] if "text" in item else Path(item["path"]).read_text(errors="replace")).lower().split())


for line in sys.stdin:
    request = json.loads(line)
    a, b = words(request["a"]), words(request["b"])
    print(request["n"], len(a ^ b) / max(len(a | b), 1), flush=True)

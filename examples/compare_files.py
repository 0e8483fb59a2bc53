#!/usr/bin/env python3
"""A measure for any files: the normalised compression distance. It is run once per pair.

vindex build FOLDER --measure-cmd 'examples/compare_files.py {a} {b}'
"""

import sys
import zlib
from pathlib import Path

a, b = (Path(path).read_bytes() for path in sys.argv[1:3])
alone = [len(zlib.compress(content)) for content in (a, b)]
together = min(len(zlib.compress(a + b)), len(zlib.compress(b + a)))
print(0 if a == b else max(together - min(alone), 0) / max(alone))

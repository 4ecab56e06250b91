"""unpack_lists.py FREQUENCY_LISTS.py FOLDER: writes each of zxcvbn's lists, one entry a line."""

import runpy
import sys
from pathlib import Path

folder = Path(sys.argv[2])
folder.mkdir(exist_ok=True)
for name, entries in runpy.run_path(sys.argv[1])["FREQUENCY_LISTS"].items():
    (folder / name).write_text("\n".join(entries) + "\n", encoding="utf-8")

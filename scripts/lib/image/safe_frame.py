#!/usr/bin/python3
"""Copies the safe frame that a configuration names to where the board will look for it.

usage: safe_frame.py CONFIGURATION BOARDS_ETC
"""

import codecs
import os
import shutil
import sys
import tomllib
from pathlib import Path

configuration, etc = map(Path, sys.argv[1:])
# As `peerlane plan` has read it.
data = configuration.read_bytes()
is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
text = data.decode("utf-16" if is_wide else "utf-8-sig", "replace")
tables = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
name = tables.get("stream", {}).get("safe_frame", "none")
if name.strip().lower() in ("zeroes", "zeros", "none"):
    sys.exit()

start = f"make-image: {configuration}: stream.safe_frame:"
source, target = configuration.parent / name, etc / name
if Path(name).is_absolute():
    print(
        f"{start} {name!r} is a path on the board, so put the file there yourself",
        file=sys.stderr,
    )
elif (
    ".." in Path(name).parts
    or os.path.lexists(target)
    or not target.resolve().is_relative_to(etc.resolve())
):
    sys.exit(
        f"{start} {name!r} would not be a new file in the board's /etc; give it another name, beside the configuration"
    )
elif not source.is_file():
    sys.exit(f"{start} there is no file {str(source)!r}")
else:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)

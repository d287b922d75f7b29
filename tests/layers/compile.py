"""Runs the tasks of peerlane_opencl for a user's recipe. tests/tests/layers.rs gives it the tools.

usage: compile.py FOLDER PEERLANE_KERNELS    with FOLDER/share/clc; it installs into FOLDER/image
"""

import sys

from metadata import Build, run

_, folder, kernels = sys.argv
build = Build(f'STAGING_DATADIR_NATIVE = "{folder}/share"\ndatadir = "/usr/share"')
recipe = build.own_recipe(
    "mine_1.bb",
    f'''S = "{folder}"
D = "{folder}/image"
inherit peerlane_opencl
B = "{build.folder}"
PEERLANE_KERNELS = "{kernels}"
''',
)
for task in ["peerlane_opencl_do_compile", "peerlane_kernels_do_install"]:
    if (done := run(recipe, task)).returncode:
        sys.exit(done.stderr)

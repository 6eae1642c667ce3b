"""The programs of the first release, built from the git history."""
import fcntl
import os
import subprocess

import pytest

from rig import ENV, RELEASE_BUILD, ROOT

FORMAT_1 = "73087b0"


def first_release():
    """Returns the folder with its programs. It is built once, and kept."""
    tree = RELEASE_BUILD / f"release-{FORMAT_1}"
    tree.mkdir(exist_ok=True)
    with open(tree / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (tree / "GNUmakefile").exists():
            archive = subprocess.run(["git", "-C", ROOT, "archive", FORMAT_1], capture_output=True)
            if archive.returncode != 0:
                pytest.skip(f"commit {FORMAT_1} is not in the git history here")
            subprocess.run(["tar", "-xC", tree], input=archive.stdout, check=True)
        subprocess.run(["make", "-sC", tree, f"-j{os.cpu_count()}", "CFLAGS=-O1"], env={"PATH": ENV["PATH"]}, check=True, capture_output=True)
    return tree / "build"

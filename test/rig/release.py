"""The programs of earlier releases, built from the git history."""
import fcntl
import os
import subprocess

import pytest

from rig import ENV, RELEASE_BUILD, ROOT

PROGRAMS = ["build/paidonce", "build/paidonce.fcgi", "build/paidonce-outbox"]


def first_release():
    return _built("73087b0")


def second_release():
    return _built("9d43d12")


def _built(commit):
    """Returns the folder with its programs. They are built once, without optimisation since that is quickest, and kept."""
    tree = RELEASE_BUILD / f"release-{commit}"
    tree.mkdir(exist_ok=True)
    with open(tree / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (tree / "GNUmakefile").exists():
            archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
            if archive.returncode != 0:
                pytest.skip(f"commit {commit} is not in the git history here")
            subprocess.run(["tar", "-xC", tree], input=archive.stdout, check=True)
        subprocess.run(["make", "-sC", tree, f"-j{os.cpu_count()}", "CFLAGS=-O0", *PROGRAMS], env={"PATH": ENV["PATH"]}, check=True, capture_output=True)
    return tree / "build"

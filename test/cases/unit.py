"""The cmocka programs that are built from test/unit/."""
import subprocess

import pytest

from rig import BUILD, ROOT


@pytest.mark.parametrize("name", sorted(source.stem for source in (ROOT / "test/unit").glob("*.c")))
def test_program_passes(name):
    done = subprocess.run([BUILD / "unit" / name], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace", timeout=120)
    assert done.returncode == 0 and "[       OK ]" in done.stdout, done.stdout

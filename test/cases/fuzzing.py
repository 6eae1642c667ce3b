"""A few seeded seconds of each fuzz target; `make fuzz` takes ten minutes each."""
import subprocess

from rig import RELEASE_BUILD, ROOT


def test_no_target_fails_on_its_seeds_or_near_them(shop):
    (shop.dir / "targets").symlink_to(RELEASE_BUILD / "fuzz/targets")
    for target in sorted((ROOT / "test/fuzz").glob("*.c")):
        done = subprocess.run([ROOT / "test/fuzz/run", shop.dir, "3", "1", target.stem], capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr

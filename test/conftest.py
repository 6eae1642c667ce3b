"""Gives each case a shop of its own, and each pytest process a PostgreSQL of its own."""
import contextlib
import os
import shutil
import signal

import pytest
from xdist.scheduler import LoadGroupScheduling

from rig import BUILD, Postgres, Shop


def pytest_configure():
    if not __debug__:
        raise pytest.UsageError("unset PYTHONOPTIMIZE: it turns the rig's checks off")
    if not (BUILD / "paidonce").exists():
        raise pytest.UsageError(f"{BUILD}/paidonce is missing: run make")
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # so that the fixtures still stop their servers
        signal.signal(stop, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


def pytest_xdist_make_scheduler(config, log):
    """This one hands out the cases one by one. The default would give all the slow ones to the first process."""
    return LoadGroupScheduling(config, log)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item):
    """Follows the body of a case that has passed so far. Here a sanitizer's report fails the case itself, and not its teardown."""
    if "shop" in item.funcargs:
        item.funcargs["shop"].check_sanitizers()


@pytest.fixture(scope="session")
def postgres():
    """In memory, if there is room. No case cuts the power, so none can tell whether a commit reached a disk."""
    has_room = os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > os.cpu_count() << 30
    with contextlib.closing(Postgres(parent="/dev/shm" if has_room else None)) as cluster:
        yield cluster


@pytest.fixture
def shop(postgres):
    with contextlib.closing(Shop(postgres)) as shop:
        yield shop
        print(shop.last_words())  # which pytest shows if the case failed
    postgres.drop_databases()

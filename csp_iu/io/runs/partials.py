"""Files that are still being written, and those that killed processes left behind."""

import os
import platform
import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from zlib import crc32

_MACHINE = f"{crc32(platform.node().encode()):08x}"
_NAME = re.compile(r"\.csp-iu-partial-([0-9a-f]{8})-(\d{1,9})-[0-9a-f]{16}(\..*)?")
# Where a process cannot be looked up, a file that has not grown for a day is abandoned.
_SECONDS_IDLE = 24 * 60 * 60


def partial_path(path: Path) -> Path:
    """A hidden name beside `path`, which says what process is writing there."""
    token = os.urandom(8).hex()
    return path.parent / f".csp-iu-partial-{_MACHINE}-{os.getpid()}-{token}{path.suffix}"


def clear_abandoned(folders: Iterable[Path]) -> None:
    for folder in folders:
        for path in folder.glob(".csp-iu-partial-*"):
            if match := _NAME.fullmatch(path.name):
                with suppress(OSError):
                    is_idle = time.time() - path.stat().st_mtime > _SECONDS_IDLE
                    if is_idle or (match[1] == _MACHINE and _has_ended(int(match[2]))):
                        remove(path)


def remove(path: Path) -> None:
    """Delete a file of ours, or a folder of them."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def _has_ended(process: int) -> bool:
    if os.name != "posix":  # On Windows, any signal would end the process.
        return False
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return True
    with suppress(OSError):  # In a container, nothing may ever collect a killed orphan.
        return b"State:\tZ" in Path(f"/proc/{process}/status").read_bytes()
    return False

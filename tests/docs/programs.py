"""Running the examples as their users would."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

# A wait that lasts this long is a hang, however loaded the machine is.
HANG_SECONDS = 40

NOBODY = 65534


def example(name: str) -> Path:
    return Path("docs/examples", name).resolve(strict=True)


@contextmanager
def public_copy(name: str) -> Iterator[Path]:
    """A directory with a copy of an example, in which `run_unprivileged` may work."""
    with tempfile.TemporaryDirectory(prefix="filch-", dir="/tmp") as directory:
        shutil.copy(example(name), directory)
        if os.geteuid() == 0:
            os.chown(directory, NOBODY, NOBODY)
        yield Path(directory)


def run_unprivileged(command: Sequence[str], directory: Path) -> subprocess.CompletedProcess[bytes]:
    """Never as root, which can read any file, and which Open MPI does not want to run as."""
    account = NOBODY if os.geteuid() == 0 else None
    return subprocess.run(
        command,
        cwd=directory,
        env=os.environ | {"HOME": str(directory), "TMPDIR": str(directory), "LC_ALL": "C"},
        user=account,
        group=account,
        extra_groups=[] if account else None,
        umask=0o022,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=HANG_SECONDS,
    )

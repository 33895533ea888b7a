"""A place for numba's compiled kernels. With none that it can write to, it refuses to load them."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

# For a kernel that only others call. With plain loops, this halves the time spent compiling it.
NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def provide_kernel_cache() -> None:
    """numba tries beside the code and then the user's cache. A service may have neither."""
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    beside = Path(__file__).parent / "__pycache__"
    if "NUMBA_CACHE_DIR" in os.environ or _is_writable(beside) or _is_writable(users / "numba"):
        return
    import tempfile

    folder = Path(tempfile.gettempdir(), f"topicmill-kernels-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    # Cached kernels are code, so nobody else may have a hand in them.
    if (status := folder.lstat()).st_uid != os.getuid() or status.st_mode & 0o077:
        folder = Path(tempfile.mkdtemp(prefix="topicmill-kernels-"))
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    if "numba" in sys.modules:
        sys.modules["numba"].config.reload_config()


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        return os.access(folder, os.W_OK)
    return False

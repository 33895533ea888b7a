"""What the command line shows while it works: bars on a terminal, plain lines elsewhere."""

import logging
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

# The form in which `topicmill.core.progress.track` logs.
_PROGRESS = re.compile(r"(?P<label>.+): (?P<done>\d+)/(?P<total>\d+)")
_WARNING = "warning: "
# The levels of libraries that print their log themselves.
_OWN_HANDLERS = ("HF_HUB_VERBOSITY", "TRANSFORMERS_VERBOSITY", "DASK_LOGGING__DISTRIBUTED")


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = _WARNING if record.levelno >= logging.WARNING else ""
        # Looked up each time, because a progress bar stands in for stderr while it shows.
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


def show_logs() -> None:
    """Send the package's own log and warnings to stderr, one plain line each."""
    logger = logging.getLogger("topicmill")
    logger.handlers = [_Lines()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # With no handler at all, Python prints the libraries' log as it is.
    logging.root.addHandler(logging.NullHandler())
    for name in _OWN_HANDLERS:
        os.environ.setdefault(name, "error")
    if not sys.warnoptions:
        warnings.showwarning = _show_if_ours


def _show_if_ours(
    message: Warning | str, category: type[Warning], *_: object, **__: object
) -> None:
    """A library's warning is for its caller, which is us. PYTHONWARNINGS=default shows them."""
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe())
    )
    raiser = next((name for name in modules if name not in ("warnings", __name__)), "")
    # Compiled code, such as SciPy's Boost, has no frame and so seems to warn from ours.
    if raiser.startswith("topicmill.") and category.__name__ == "ConvergenceWarning":
        logging.getLogger("topicmill").warning("%s", message)


@contextmanager
def stage_display(stage: str) -> Iterator[Callable[[str], None]]:
    """Give a function that shows one line of a running stage's output."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    if not sys.stderr.isatty():
        yield lambda line: print(f"{stage}: {line}", file=sys.stderr, flush=True)
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, transient=True) as bars:
        bar = bars.add_task(stage, total=None)

        def show(line: str) -> None:
            if step := _PROGRESS.fullmatch(line):
                done, total = int(step["done"]), int(step["total"])
                label = f"{stage}: {step['label']}"
                bars.update(bar, description=label, completed=done, total=total)
            else:
                console.print(f"{stage}: {line}", style="yellow" if is_warning(line) else None)

        yield show


def is_warning(line: str) -> bool:
    return line.startswith(_WARNING)

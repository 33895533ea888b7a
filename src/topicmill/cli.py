"""The `topicmill` command. Each handler imports what it needs, so that `--help` is instant.

- `TOPICMILL_NOTIFY_URLS`: where alerts and failures are sent, as Apprise URLs with spaces between.
- `TOPICMILL_DB_PASSWORD`, `TOPICMILL_LLM_KEY`, `TOPICMILL_API_TOKEN`: the secrets of a database, a
  language model and the HTTP API.
- `TOPICMILL_NAME_MODEL`: a folder with a BERT or DistilBERT that labels `PER`, to mask names with.
  With `none`, only patterns are used. A change of it alone makes no stage run again.
- `PREFECT_API_URL`: a Prefect server to use. Set to nothing, the embedded one, whatever your
  profile says. A refresh that has work fails if it cannot reach the server.
- `PREFECT_API_AUTH_STRING`: its `USER:PASSWORD`. `PREFECT_SERVER_API_AUTH_STRING` puts one on the
  server that `serve` starts.
- `OMP_NUM_THREADS`, `NUMBA_NUM_THREADS`: the most threads for ECRTM, and for ICA.
"""

import argparse
import io
import json
import os
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from topicmill import __version__
from topicmill.core.garbage import collect_seldom
from topicmill.errors import InputError, TopicmillError
from topicmill.store.paths import Workspace

# Prefect and DVC read these when they are imported. The user's own values win.
_QUIET_TOOLS = ("DO_NOT_TRACK", "DVC_NO_ANALYTICS", "HF_HUB_DISABLE_TELEMETRY")


def _init(args: argparse.Namespace) -> None:
    from topicmill.pipeline.create import create_workspace
    from topicmill.settings.params import load_params

    workspace = create_workspace(Path(args.dir), args.source, args.set, print)
    print(f"Made a workspace in {workspace.root}. Its settings are in params.yaml.")
    if load_params(workspace.params).report.mask_personal_data:
        print(
            "Pages and messages mask people's names and contact details. For public text, such as "
            "news, set report.mask_personal_data to false."
        )
    print(f"Next: topicmill refresh {shlex.quote(args.dir)}")
    print(f"That publishes the report as {Path(args.dir, 'releases/current/index.html')}.")


def _preview(args: argparse.Namespace) -> None:
    from topicmill.pipeline.preview import describe, preview
    from topicmill.settings.params import Params, override, with_source

    result = preview(with_source(override(Params(), args.set), args.source), Path.cwd(), args.set)
    print(json.dumps(result, indent=2, ensure_ascii=False) if args.json else describe(result))


def _run(args: argparse.Namespace) -> None:
    from topicmill.flows.start import run

    workspace = Workspace.open(args.dir)
    run(workspace)

    from topicmill.pipeline.summary import summarise

    print(summarise(workspace))


def _compare(args: argparse.Namespace) -> None:
    from topicmill.pipeline.prepare import check
    from topicmill.settings.params import override

    workspace = Workspace.open(args.dir)
    params = override(check(workspace), args.set)
    if others := [text for text in args.set if not text.startswith(("compare.", "compute."))]:
        raise InputError(
            f"--set {others[0]}: only compare and compute settings can be given here. "
            "Change the others in params.yaml."
        )

    from topicmill.flows.compare import compare

    print(compare(str(workspace.root), params.compare, params.compute))


def _score(args: argparse.Namespace) -> None:
    from topicmill.scoring import score_source

    output = Path(args.output).expanduser()
    print(score_source(args.workspace, args.source, output, args.set))


def _export(args: argparse.Namespace) -> None:
    from topicmill.pipeline.export import export

    print(export(Workspace.open(args.dir), Path(args.output).expanduser(), args.ids, args.wide))


def _review(args: argparse.Namespace) -> None:
    from topicmill.reviewing.command import read_sheet, write_sheet

    workspace = Workspace.open(args.dir)
    if args.sheet and (args.codes or args.new):
        raise InputError("--codes and --new go with --read.")
    if args.sheet:
        print(write_sheet(workspace, Path(args.sheet).expanduser(), args.rows, args.check))
    else:
        print(read_sheet(workspace, Path(args.read).expanduser(), args.codes, args.new))


def _api(args: argparse.Namespace) -> None:
    from topicmill.api.server import serve_api

    # Uvicorn ends its requests, and then raises the signal again.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serve_api(args.dir, args.host, args.port)


def _open(args: argparse.Namespace) -> None:
    workspace = Workspace.open(args.dir)

    from topicmill.editor.server import serve_editor

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serve_editor(workspace, args.port)


def _refresh(args: argparse.Namespace) -> None:
    from topicmill.flows.start import refresh

    workspace = Workspace.open(args.dir)
    run = refresh(workspace, args.force, args.full, accept=args.accept)

    from topicmill.pipeline.record import summarise_refresh

    print(summarise_refresh(workspace, run))


def _serve(args: argparse.Namespace) -> None:
    from topicmill.pipeline.prepare import check

    workspace = Workspace.open(args.dir)
    check(workspace)

    from topicmill.flows.serve import serve

    serve(workspace, args.cron, args.timezone, args.port)


def _rollback(args: argparse.Namespace) -> None:
    from topicmill.pipeline.record import roll_back

    run = roll_back(Workspace.open(args.dir), args.to)
    print(f"Release {run.release} is current.\n{run.reason}")


def _forget(args: argparse.Namespace) -> None:
    from topicmill.erasure.forget import forget

    print(forget(Workspace.open(args.dir), args.id))


def _status(args: argparse.Namespace) -> int:
    from topicmill.operations.status import describe_status
    from topicmill.pipeline.record import current_status

    status = current_status(Workspace.open(args.dir))
    print(describe_status(status))
    return 0 if status.is_healthy else 1


def _stage(args: argparse.Namespace) -> None:
    from topicmill.pipeline.execute import run_by_name

    run_by_name(Workspace.open("."), args.name)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="topicmill",
        description="Find what a collection of documents is about, and what changed.",
        epilog="Exit status: 0 done, 2 bad input or settings, 3 refused by the gate, 1 otherwise.",
    )
    parser.add_argument("--version", action="version", version=f"topicmill {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        handler: Callable[[argparse.Namespace], int | None],
        purpose: str,
        *,
        in_workspace: bool = False,
        settable: bool = False,
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(handler.__name__[1:], help=purpose, description=purpose)
        added.set_defaults(handler=handler)
        if in_workspace:
            added.add_argument(
                "dir", metavar="DIR", nargs="?", default=".", help="the workspace (default: here)"
            )
        if settable:
            added.add_argument(
                "--set",
                action="append",
                default=[],
                metavar="KEY=VALUE",
                help="a setting, such as ingest.text_column=body; may be repeated",
            )
        return added

    init = command(_init, "make a workspace", in_workspace=True, settable=True)
    init.add_argument("--source", metavar="PATH", help="a path, glob or URL (default: a sample)")

    preview = command(_preview, "show how a source is read", settable=True)
    preview.add_argument("source", metavar="SOURCE", help="a file, folder, glob or URL")
    preview.add_argument("--json", action="store_true", help="print JSON")

    command(_run, "run the stale stages as a Prefect flow", in_workspace=True)

    purpose = "compare models, numbers of topics and seeds"
    command(_compare, purpose, in_workspace=True, settable=True)

    score = command(_score, "give new documents their topics", settable=True)
    score.add_argument("source", metavar="SOURCE", help="a file, folder, glob or URL")
    score.add_argument(
        "--workspace", metavar="DIR", default=".", help="or a release (default: here)"
    )
    score.add_argument("--output", metavar="FILE", required=True, help=".parquet, .csv or .xlsx")

    export = command(_export, "write your own rows with their topics", in_workspace=True)
    export.add_argument("--output", metavar="FILE", required=True, help=".xlsx, .csv or .parquet")
    export.add_argument("--ids", action="store_true", help="add each row's doc_id")
    export.add_argument(
        "--wide", action="store_true", help="add a column of 0 and 1 for each topic"
    )

    review = command(_review, "teach and check the topics with a spreadsheet", in_workspace=True)
    way = review.add_mutually_exclusive_group(required=True)
    way.add_argument("--sheet", metavar="FILE", help="write rows to review, as .xlsx or .csv")
    way.add_argument("--read", metavar="FILE", help="take a sheet back, or a file that is coded")
    review.add_argument("--rows", type=int, default=100, metavar="N", help="(default: 100)")
    review.add_argument("--check", action="store_true", help="draw the rows at random, to measure")
    for option, value, purpose in (
        ("--codes", "COLUMN", "a column of codes, if it is not found; may be repeated"),
        ("--new", "NAME", "a new topic, though it looks like a slip; may be repeated"),
    ):
        review.add_argument(option, action="append", default=[], metavar=value, help=purpose)

    api = command(_api, "score texts over HTTP, with the current release", in_workspace=True)
    api.add_argument("--port", type=int, default=8000, help="(default: 8000)")
    api.add_argument(
        "--host", default="127.0.0.1", help="any but loopback needs TOPICMILL_API_TOKEN"
    )

    opened = command(_open, "edit topics and review rows in your browser", in_workspace=True)
    opened.add_argument("--port", type=int, default=0, help="(default: any that is free)")

    refresh = command(
        _refresh, "take in new documents, check the gate and publish a release", in_workspace=True
    )
    refresh.add_argument("--force", action="store_true", help="publish even if the gate refuses")
    refresh.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="FILE",
        help="publish though the gate refuses this file of the source; may be repeated",
    )
    refresh.add_argument("--full", action="store_true", help="train from the start, keeping ids")

    serve = command(_serve, "refresh on a schedule, with Prefect's UI", in_workspace=True)
    serve.add_argument("--cron", required=True, metavar="EXPR", help='such as "0 6 * * 1"')
    serve.add_argument("--timezone", default="UTC", help="the schedule's (default: UTC)")
    serve.add_argument("--port", type=int, default=4200, help="the server's (default: 4200)")

    rollback = command(_rollback, "make the previous release current", in_workspace=True)
    rollback.add_argument("--to", type=int, metavar="NUMBER", help="this release instead")

    forget = command(_forget, "erase documents from the workspace", in_workspace=True)
    forget.add_argument(
        "--id",
        nargs="+",
        action="extend",
        default=[],
        help="their doc_id; none finishes an erasure",
    )

    command(_status, "say how the job stands; exit with 0 only if it is healthy", in_workspace=True)

    stage = command(_stage, "run one stage here, stale or not; dvc.yaml calls this")
    stage.add_argument("name", metavar="NAME")
    # A dvc.yaml of format 2 passes it, and must get as far as the migration.
    stage.add_argument("--alone", action="store_true", help=argparse.SUPPRESS)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A scheduler's locale is often ASCII.
    for name in _QUIET_TOOLS:
        os.environ.setdefault(name, "1")
    # Arrow's allocator reserves 1 GB of addresses at a time, which a memory cap counts as used.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")

    from topicmill.pipeline.console import show_logs

    show_logs()
    collect_seldom()
    if args.handler in (_run, _refresh, _compare, _serve):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return args.handler(args) or 0
    except BrokenPipeError:
        return 1
    except (TopicmillError, OSError) as error:
        print(f"topicmill: error: {error}", file=sys.stderr)
        return error.exit_status if isinstance(error, TopicmillError) else 1
    except KeyboardInterrupt:
        print("topicmill: interrupted", file=sys.stderr)
        return 1

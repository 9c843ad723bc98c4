"""The `cimtnet` command."""

import errno
import io
import sqlite3
import sys
from collections.abc import Sequence
from importlib import import_module

from cimtnet import __version__
from cimtnet.core.errors import CimtError, Terminated, TrainingError

# Each is a module of this package with `run(arguments) -> exit status` and its help as the docstring.
COMMANDS = (
    "predict",
    "review",
    "manifest",
    "tables",
    "merge",
    "forget",
    "train",
    "export",
    "rank",
    "report",
    "simulate",
)
_OUT_OF_SPACE = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
_HELP = """Measure carotid intima-media thickness in ultrasound scans.

  cimtnet predict input=scans/ mm_per_px=0.06 out=results/mine          measure scans
  cimtnet review results=results/mine                                   check and correct them in the browser
  cimtnet manifest input=scans/ pattern={patient}/{visit}/{side}        list a folder's scans in a manifest
  cimtnet tables results=results/mine protocol=ase                      rebuild the tables by another protocol
  cimtnet merge results=[ann,bob] out=both                              join the work of several readers
  cimtnet forget results=results/mine patient=P017                      remove a participant who withdrew
  cimtnet train experiment=ribbon data.root=data/cubs out=runs/ribbon   train five folds; -m sweeps
  cimtnet export run=runs/ribbon out=model                              copy a run for sharing
  cimtnet rank runs=runs/sweep                                          rank the settings of a sweep
  cimtnet report data.root=data/cubs results=[results/a,results/b]      compare with a reference tracing
  cimtnet simulate n=200 out=data/phantoms                              write phantoms with true contours

`cimtnet COMMAND --help` lists a command's options.
Exit status: 0, all done; 1, the rest is written, but some input was refused or needs a look, or a job failed;
2, could not run.
"""


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not end the command
        sys.stdout.reconfigure(errors="backslashreplace")
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in ("-h", "--help", "help", "--version"):
        print(__version__ if name == "--version" else _HELP)
        return 0
    if name not in COMMANDS:
        print(f"cimtnet: there is no command {name!r}; choose from {', '.join(COMMANDS)}", file=sys.stderr)
        return 2
    command = import_module(f"cimtnet.cli.{name}")
    if "-h" in rest or "--help" in rest:
        print(command.__doc__)
        return 0
    try:
        return command.run(rest)
    except CimtError as error:
        message, status = str(error), 1 if isinstance(error, TrainingError) else 2
    except BrokenPipeError:  # whoever read the output has stopped
        return 1
    except OSError as error:
        remedy = "free some space" if error.errno in _OUT_OF_SPACE else "check the path and its permissions"
        where = error.filename or "the output folder"
        message, status = f"{where}: {error.strerror or error}; {remedy}, then run the same command again", 2
    except sqlite3.DatabaseError as error:
        remedy = "free some space and check the permissions, or restore the folder from a copy"
        message, status = f"the folder's record cannot be used ({error}); {remedy}", 2
    except KeyboardInterrupt:
        message, status = "interrupted; the same command continues from here", 130
    except Terminated:
        message, status = "told to stop; the same command continues from here", 143
    print(f"cimtnet {name}: {message}", file=sys.stderr)
    return status

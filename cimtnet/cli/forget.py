"""Remove a participant who withdrew from a results folder, for good. It shows what will go, and asks.

cimtnet forget results=results/study patient=P017

results=  the `out` of a `cimtnet predict`
patient=  as in the manifest, or several as [P017,P018]
id=       instead, or as well: scans by their ids
yes=      true does not ask

A later `cimtnet predict` or `cimtnet merge` does not bring them back. The scans' own files, the manifest, copies of
the folder and models that were trained on them are not touched.
"""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from cimtnet.cli.options import Option, as_path, boolean, read_options
from cimtnet.cli.terminal import print_summary
from cimtnet.core.errors import InputError
from cimtnet.results.forgetting import Plan, forget


def _names(text: str) -> list[str]:
    """A comma separates only inside brackets, as a name may hold one."""
    is_a_list = text.startswith("[") and text.endswith("]")
    if not (names := [name.strip() for name in (text[1:-1].split(",") if is_a_list else [text]) if name.strip()]):
        raise ValueError("give a name")
    return names


_OPTIONS: dict[str, Option] = {"results": as_path, "patient": _names, "id": _names, "yes": boolean}


def run(arguments: Sequence[str]) -> int:
    options = read_options("forget", arguments, _OPTIONS, required=["results"])
    if not (options["patient"] or options["id"]):
        raise InputError("patient=... is missing; `cimtnet forget --help` has an example")
    confirm = partial(_confirm, options["results"], options["yes"])
    if not (summary := forget(options["results"], options["patient"] or (), options["id"] or (), confirm=confirm)):
        raise InputError("nothing was removed; answer yes, or add yes=true")
    print("Removed. Remove their scans and their rows of the manifest yourself, and repeat this in every copy.")
    print_summary(summary, options["results"])
    return 1 if summary.problems else 0


def _confirm(folder: Path, is_confirmed: bool, plan: Plan) -> bool:
    earlier = sorted({entry.id for entry in plan.entries} - set(plan.listed))
    print(f"This removes from {folder}, for good:")
    for name in plan.listed:
        print(f"  the scan {name}")
    for name in earlier:
        print(f"  the scan that was earlier listed as {name}")
    print(
        f"  with their tracings, {len(plan.decisions)} decisions, {len(plan.files)} files and their rows in the tables"
    )
    for path in plan.older_tables:
        print(f"  {'their rows of' if path.suffix == '.csv' else 'all of'} {path}")
    if plan.shared:
        print(f"These are listed for other participants, and stay and count for them: {', '.join(plan.shared)}.")
        print("If an image may be the withdrawn participant's, name it with id= as well.")
    if plan.of_nobody:
        print(
            f"The record also holds earlier scans of no known patient; id= removes those: {', '.join(plan.of_nobody)}"
        )
    if is_confirmed:
        return True
    print("Type yes to go on: ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("yes", "y")

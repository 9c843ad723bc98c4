"""Which model measures a results folder. The folder keeps an export of it, and so outlasts an upgrade."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cimtnet.core.errors import CimtError, InputError, UnknownReaderError
from cimtnet.core.method import Method
from cimtnet.prediction.models import load, method_class, run_of
from cimtnet.results.entry import path_from
from cimtnet.results.layout import MODELS
from cimtnet.results.settings import NO_MODEL, Model
from cimtnet.runs.export import export_for_a_study, export_name
from cimtnet.runs.run import Run

DEFAULT = "default"
ALL_FOLDS = "all"
# The arguments of `cimtnet.load` that say which model it is.
Choice = dict[str, Any]


def choose_model(
    folder: Path, own: Model | None, named: str | Path | None, changes: Mapping[str, Any], notes: list[str]
) -> tuple[Model, Choice | None]:
    """The `named` model or the folder's `own`, with the `changes` to its reader, folds and parameters.

    There is no choice without a model, nor where the folder's own is no longer to be had.
    """
    if named == NO_MODEL or (own and not named and own.source == NO_MODEL):
        if changes:
            raise InputError("without a model, leave out reader, folds and method.*")
        return Model(), None
    if own and not named:
        choice = own_model(folder, own)
        if not choice and changes:
            raise InputError(f"{folder}: {choices_without_a_model(own)}")
        if not choice or not changes:
            return own, choice
        return _loaded(choice | _as_arguments(changes), own.source, own)
    choice = {"model": named or DEFAULT}
    source = _source(choice["model"], folder)
    if own and own.source == source:
        choice |= {"folds": own.folds, "parameters": own.parameters}
    if own and own.reader:  # another model must not mean another convention
        try:
            return _loaded(choice | {"reader": own.reader} | _as_arguments(changes), source, own)
        except UnknownReaderError:
            if "reader" in changes:
                raise
            notes.append(f"reader={own.reader} no longer holds, as {choice['model']} does not know that reader.")
    return _loaded(choice | _as_arguments(changes), source, own)


def own_model(folder: Path, model: Model) -> Choice | None:
    """Where it came from, if that is unchanged, since an export cannot run on a GPU. Otherwise the folder's export."""
    for candidate in _places_of(folder, model):
        choice = {"model": candidate, "reader": model.reader, "folds": model.folds, "parameters": model.parameters}
        with suppress(CimtError):
            run = run_of(candidate)
            is_as_kept = not (run and model.kept) or export_name(run) == Path(model.kept).name
            if is_as_kept and _load_to_check(choice).fingerprint == model.fingerprint:
                return choice
    return None


def borrowed(model: Model, origin: Path, folder: Path) -> Model | None:
    """The model of the folder `origin`, as `folder` would name it. None where it is not to be had."""
    choice = own_model(origin, model)
    return choice and replace(model, source=_source(choice["model"], folder), kept="", view_judge="")  # type: ignore[return-value]


def keep_model(folder: Path, model: Model, choice: Choice) -> None:
    """The exports of models that the folder has had before stay too."""
    for place, source in ((model.kept, choice["model"]), (model.view_judge, DEFAULT)):
        if place and not Run.exists(folder / place):
            export_for_a_study(Run.named(source), folder / place)


def with_exports(folder: Path, model: Model, choice: Choice) -> Model:
    """Names the exports that it needs. A method that cannot judge the view stays with the judge that it has had."""
    run = run_of(choice["model"])
    model = replace(model, kept=f"{MODELS}/{export_name(run)}" if run else "")
    if judges_the_view(choice):
        return replace(model, view_judge="")
    if model.view_judge and Run.exists(folder / model.view_judge):
        return model
    return replace(model, view_judge=f"{MODELS}/{export_name(Run.named(DEFAULT))}")


def judges_the_view(choice: Choice) -> bool:
    return method_class(choice["model"]).judges_the_view


def choices_without_a_model(model: Model) -> str:
    return (
        f"its scans were measured by a {model.method} model that this folder does not hold and that is not to be had "
        "here. Give that model's run folder as model=; or measure all scans again with model=default overwrite=true, "
        "which keeps corrections, scales and rejections, asks for another look at acceptances, and may change the "
        "convention (see reader= in the changelog); or choose "
        "another `out`"
    )


def _places_of(folder: Path, model: Model) -> Iterator[str | Path]:
    if model.source.startswith("./"):
        yield Path(os.path.normpath(folder.resolve() / model.source))
    else:
        yield from [model.source] if model.source else [DEFAULT, model.method]
    if model.kept:
        yield folder / model.kept


def _as_arguments(changes: Mapping[str, Any]) -> Choice:
    return {name: None if name == "folds" and value == ALL_FOLDS else value for name, value in changes.items()}


def _loaded(choice: Choice, source: str, before: Model | None) -> tuple[Model, Choice]:
    method = _load_to_check(choice)
    folds: Sequence[int] | None = choice.get("folds")
    model = Model(
        method.fingerprint or method.name,
        method.name,
        source,
        reader=choice.get("reader"),
        folds=None if folds is None else tuple(folds),
        parameters=dict(choice.get("parameters") or {}),
        view_judge=before.view_judge if before else "",
    )
    return model, choice


def _load_to_check(choice: Choice) -> Method:
    """This one measures nothing, as each worker loads its own."""
    return load(**choice, device="cpu", threads=1)


def _source(model: str | Path, folder: Path) -> str:
    """How a later command finds it again."""
    if model == DEFAULT or not (run := run_of(model)):
        return str(model)
    return f"./{path_from(folder.resolve(), run.folder.resolve()).decode(errors='replace')}"

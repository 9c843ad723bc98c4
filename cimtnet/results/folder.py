"""A results folder, open for reading or for writing. The record always changes first, and the files follow."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from cimtnet import __version__
from cimtnet.core.errors import InputError
from cimtnet.io.atomic import atomic_path
from cimtnet.io.output_folder import OutputFolder, Written, digest_of, locked, stage
from cimtnet.io.stored import write_json
from cimtnet.io.who_is_who import unclear_participants
from cimtnet.processes import cores, for_each_position
from cimtnet.results import cross_checks, older_formats
from cimtnet.results.entry import Entry
from cimtnet.results.frame_files import frame_files, stage_files
from cimtnet.results.layout import FORMAT_VERSION, HEADER, RECORD, TABLES, TABLES_OWNER, is_results_folder
from cimtnet.results.moved_rows import moved_rows
from cimtnet.results.record import Record, Update
from cimtnet.results.result import ScanResult
from cimtnet.results.scan_files import ScanFiles
from cimtnet.results.settings import Progress, Settings
from cimtnet.results.summary import Summary
from cimtnet.results.tables import write_tables
from cimtnet.results.tabulating import frame_rows, scan_row

_SCANS_A_COMMIT = 200


def stored_settings(folder: Path) -> Settings | None:
    """None unless it is a results folder. Nothing in it changes."""
    if not is_results_folder(folder):
        return None
    if older_formats.version_of(folder) != FORMAT_VERSION:
        return older_formats.settings_of(folder)
    with closing(Record.open(folder / RECORD, writable=False)) as record:
        return record.read(Settings)


@contextmanager
def read_record(folder: Path) -> Iterator[Record]:
    """Of a finished folder in any format. Nothing in the folder changes."""
    version = older_formats.version_of(folder)
    is_current = version == FORMAT_VERSION
    with closing(Record.open(folder / RECORD, writable=False) if is_current else Record.create(None)) as record:
        if not is_current:
            older_formats.convert(folder, version, record)
        _require_finished(folder, record)
        yield record


class ResultsFolder:
    def __init__(self, files: OutputFolder, record: Record) -> None:
        self.folder, self.files, self.record = files.folder, files, record
        self.settings = record.read(Settings)
        self._scans = ScanFiles(self.folder)

    @classmethod
    @contextmanager
    def open(cls, folder: Path, *, for_a_batch: bool = False) -> Iterator["ResultsFolder"]:
        """Converts one of an older format. Only a batch can start a new one, or go on in one that was interrupted."""
        if for_a_batch and not is_results_folder(folder):
            if any(folder.glob("[!.]*")):
                raise InputError(
                    f"{folder} holds files that `cimtnet predict` did not write; choose a new or empty `out`"
                )
        else:
            older_formats.version_of(folder)
        with locked(folder):
            _make_current(folder)
            with (
                closing(Record.open(folder / RECORD, writable=True)) as record,
                OutputFolder.with_ledger(folder, folder / RECORD) as files,
            ):
                if not for_a_batch:
                    _require_finished(folder, record)
                yield cls(files, record)

    @property
    def is_up_to_date(self) -> bool:
        """Whether its tables follow this release's rules."""
        return self.record.read(Progress).version == __version__

    def require_unchanged_tables(self) -> None:
        self.files.require_unchanged(TABLES)

    def begin_batch(self, settings: Settings, *, imports: bool = False) -> None:
        """The earlier tables stay, with their `results.json`, until the batch is finished."""
        self.require_unchanged_tables()
        self.settings = settings
        self.record.write(settings)
        self.record.write(replace(self.record.read(Progress), batch_is_running=True, imports=imports))
        self.record.commit()

    def store(self, updates: Sequence[Update], first_position: int | None = None) -> None:
        """Without a position, each keeps its own."""
        for index, update in enumerate(updates):
            self.record.store(update, None if first_position is None else first_position + index)
        self.record.commit()
        self.files.publish({update.entry.id: update.files for update in updates})

    def keep_only(self, ids: set[str]) -> None:
        """The others leave the tables, and their tracings and decisions stay in the record."""
        self.record.unlist([name for name in self.record.ids() if name not in ids])
        self.record.commit()
        self.files.publish({owner: [] for owner in self.files.owners() - ids - {TABLES_OWNER}})

    def result(self, entry: Entry) -> ScanResult:
        return ScanResult(entry, self.record.decisions(entry), self.record.tracings, self.settings)

    def derive_again(self, entries: Iterable[Entry]) -> None:
        """Their rows and files."""
        self._store_all(map(self.update, entries))

    def update(self, entry: Entry) -> Update:
        result = self.result(entry)
        return Update(entry, scan_row(result), frame_rows(result), self.stage(result))

    def stage(self, result: ScanResult) -> list[Written]:
        pixels, present = partial(self._scans.pixels, result.entry), self.files.files_of(result.entry.id)
        return stage_files(self.folder, result, self.settings, pixels, present)

    def borrow(self, entry: Entry, copies: Sequence[OutputFolder]) -> None:
        """Take from copies of this folder the pictures that fit the entry, whose scan may be out of reach."""
        theirs = [(copy.folder, copy.files_of(entry.id)) for copy in copies]
        pictures = {}
        for file in frame_files(self.result(entry), self.settings, partial(self._scans.pixels, entry)):
            for folder, files in theirs if file.name.endswith(".png") else ():
                own = files.get(file.name)
                if own and own.made_from == file.made_from and digest_of(folder / own.name) == own.digest:
                    pictures[own.name] = stage(
                        self.folder, own.name, (folder / own.name).read_bytes(), "", own.made_from
                    )
        self.files.publish({entry.id: list(pictures.values())})

    def rebuild(self, protocol: str | None = None) -> Summary:
        """Derive everything again, under another protocol or the folder's own. It needs no model and no scan."""
        self.require_unchanged_tables()
        self.settings = replace(self.settings, protocol=protocol or self.settings.protocol)
        self.record.write(self.settings)
        self.record.write(replace(self.record.read(Progress), version=""))
        self.record.commit()
        ids = self.record.ids()
        if len(ids) > _SCANS_A_COMMIT:
            rederive = _Rederiver(self.folder, ids)
            self._store_all(for_each_position(rederive, rederive, len(ids), cores()))
        else:
            self.derive_again(self.record.entries())
        self.keep_only(set(ids))
        return self.finish()

    def finish(self) -> Summary:
        """Check the scans against one another, and write the tables."""
        problems = self._cross_check()
        with self.files.replacing(TABLES_OWNER) as draft:
            summary = write_tables(draft, self.record, self.folder)
            self.require_unchanged_tables()
            summary.moved = moved_rows(self.folder, draft)
        write_json(self.folder / HEADER, self.settings.header())
        unapplied = tuple(work.decision_id for work in summary.unapplied)
        summary.has_newly_unapplied = not set(unapplied) <= set(self.record.read(Progress).announced)
        summary.problems += problems
        summary.spared = sorted(self.files.spared)
        self.record.write(Progress(version=__version__, announced=unapplied))
        self.record.commit()
        return summary

    def _store_all(self, updates: Iterator[Update]) -> None:
        while some := list(islice(updates, _SCANS_A_COMMIT)):
            self.store(some)

    def _cross_check(self) -> list[str]:
        record = self.record
        for rows in cross_checks.scans_of_several_patients(record):
            checked = cross_checks.with_other_patients(rows, record.decisions(rows[0]))
            self.derive_again(entry for entry, before in zip(checked, rows, strict=True) if entry != before)
        doubtful, problems = cross_checks.doubtful_scales(record)
        by_name = defaultdict(list)
        for work in cross_checks.unapplied_work(record):
            by_name[work.id].append(f"{work.decision}, when this name stood for another image or participant")

        def changed() -> Iterator[Entry]:
            for entry in record.entries():
                is_doubtful, work = entry.id in doubtful, "; ".join(by_name.get(entry.id, ()) if entry.pixels else ())
                if (is_doubtful, work) != (entry.has_doubtful_scale, entry.work_on_an_earlier_image):
                    yield replace(entry, has_doubtful_scale=is_doubtful, work_on_an_earlier_image=work)

        self.derive_again(changed())
        return problems + self._unclear_participants()

    def _unclear_participants(self) -> list[str]:
        """A manifest with such rows is refused, but an earlier release took it, and two copies' may clash."""
        rows = [entry.columns for entry in self.record.entries() if entry.participant.patient and entry.columns]
        return [f"In the manifest, {doubt}." for doubt in islice(unclear_participants(rows), 1)]


@dataclass
class _Rederiver:
    """Derives the scan at a position in a worker, which reads the record for itself."""

    folder: Path
    ids: Sequence[str]

    @cached_property
    def _results(self) -> ResultsFolder:
        record = Record.open(self.folder / RECORD, writable=False)
        return ResultsFolder(OutputFolder(self.folder, record.database), record)

    def __call__(self, position: int) -> Update:
        entry = self._results.record.entry(self.ids[position])
        assert entry
        return self._results.update(entry)


def _make_current(folder: Path) -> None:
    """A kill leaves the old record or the new one."""
    version = older_formats.version_of(folder) if is_results_folder(folder) else None
    if version != FORMAT_VERSION:
        with atomic_path(folder / RECORD) as path, closing(Record.create(path)) as record:
            if version:
                older_formats.convert(folder, version, record)
            else:
                record.write(Progress(batch_is_running=True))
            record.commit()
            header = record.read(Settings).header()
        write_json(folder / HEADER, header)
    older_formats.clear_away(folder)


def _require_finished(folder: Path, record: Record) -> None:
    if record.read(Progress).batch_is_running:
        raise InputError(f"{folder}: its batch was interrupted; run the same `cimtnet predict` again")

"""A run over a library: decide what each photo needs, have it captioned, and write the result."""

import enum
import errno
import os
import uuid
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain, islice, tee
from pathlib import Path
from typing import NamedTuple

from evcap.errors import EvcapError, PhotoError, UsageError
from evcap.library.jobs import Engine, Job
from evcap.library.ledger import Entry, Ledger, digest
from evcap.library.outputs.base import Output, Record, Slot
from evcap.library.outputs.table import Table
from evcap.library.people import people_in
from evcap.library.sidecars import Sidecars
from evcap.library.text import one_line
from evcap.library.walking import identity, walk
from evcap.photos import is_url


class Status(enum.StrEnum):
    DONE = "done"
    PLANNED = "to do"
    SKIPPED = "skipped"
    FAILED = "failed"


class Outcome(NamedTuple):
    photo: str
    status: Status
    why: str = ""
    result: Record | None = None
    slots: Sequence[Slot] = ()


@dataclass(frozen=True)
class Options:
    names: Sequence[str] = ()
    xmp_names: bool = False
    overwrite: bool = False
    refresh: bool = False
    dry_run: bool = False
    basis: str = ""  # changes whenever the model might recognise other names
    command: str = ""  # tells an interrupted overwriting run from another


class _Task(NamedTuple):
    job: Job
    slots: list[Slot]
    stated: list[str]
    basis: str


class Run:
    def __init__(self, engine: Engine, outputs: Sequence[Output], options: Options) -> None:
        if options.overwrite and options.refresh:
            raise UsageError("--overwrite redoes every caption and --refresh only some: choose one")
        if not outputs and (options.overwrite or options.refresh or options.dry_run):
            raise UsageError("--overwrite, --refresh and --dry-run need -o FILE or --write txt|xmp")
        self._engine, self._outputs, self._options = engine, outputs, options
        self._ledger, self._sidecars, self._sweep = Ledger(), Sidecars(), ""

    def over(self, paths: Sequence[str]) -> Generator[Outcome, None, None]:
        """One outcome a photo or failing folder, in order. A photo's files are written before it is given."""
        options, sweep = self._options, ("sweep", str(Path.cwd()), self._options.command)
        with ExitStack() as stack:
            stack.callback(self._engine.close)
            stack.callback(self._ledger.close)
            for output in self._outputs:
                stack.callback(output.close)
                if isinstance(output, Table):
                    output.open(None if options.dry_run else self._ledger)
            if options.overwrite:
                self._sweep = self._ledger.get(*sweep) or uuid.uuid4().hex
                if not options.dry_run:
                    self._ledger.set(self._sweep, *sweep)
            steps = (Outcome(p, Status.FAILED, why) if why else self._plan(p) for p, why in walk(paths))
            yield from map(_foreseen, steps) if options.dry_run else self._carry_out(steps)
            if options.overwrite and not options.dry_run:
                for output in self._outputs:
                    output.close()
                self._ledger.drop(*sweep)

    def result_of(self, outcome: Outcome) -> Record:
        """The line that `--json` prints."""
        if outcome.status is Status.FAILED:
            return {"file": outcome.photo, "error": outcome.why}
        if outcome.status is Status.PLANNED:
            return {"file": outcome.photo, "would": outcome.why, "in": [slot.file for slot in outcome.slots]}
        if outcome.result:
            return outcome.result | {"file": outcome.photo}
        slot = outcome.slots[0]
        entry = self._ledger.entry(*_key(slot, slot.text))
        known = entry.result if entry else {"caption": slot.text, "names": [], "retrieved": []}
        return {"file": None} | known | {"file": outcome.photo, "skipped": outcome.why}

    def _carry_out(self, steps: Iterator[Outcome | _Task]) -> Iterator[Outcome]:
        """The engine reads ahead. A stretch bounds how many finished photos can queue behind its batch."""
        for first in steps:
            if isinstance(first, Outcome):
                yield first
                continue
            ahead, behind = tee(chain([first], islice(steps, self._engine.stretch - 1)))
            results = self._engine(step.job for step in ahead if isinstance(step, _Task))
            for step in behind:
                yield step if isinstance(step, Outcome) else self._finish(step, next(results))
            next(results, None)  # lets the engine end, and free its workers

    def _plan(self, photo: str) -> Outcome | _Task:
        try:
            slots = [output.read(photo) for output in self._outputs]
            if self._options.refresh or self._options.overwrite:
                slots = [
                    slot._replace(
                        entry=self._ledger.entry(*_key(slot, slot.text)), overwrite=bool(self._sweep)
                    )
                    for slot in slots
                ]
            wanted = [slot for slot in slots if self._may_write(slot)]
            if slots and not wanted:
                foreign = self._options.refresh
                return Outcome(photo, Status.SKIPPED, "edited or not ours" if foreign else _HAD, None, slots)
            return self._task(photo, wanted)
        except (PhotoError, OSError) as error:
            return _failure(photo, error)

    def _may_write(self, slot: Slot) -> bool:
        if not slot.text:
            return True
        if slot.overwrite:
            return not (slot.entry and slot.entry.sweep == self._sweep)
        return slot.entry is not None

    def _task(self, photo: str, slots: list[Slot]) -> Outcome | _Task:
        ours = [slot.entry for slot in slots if slot.entry and not slot.overwrite]
        stated = list(self._options.names or (ours[0].stated if ours else ()))
        with_people = self._options.xmp_names or any(entry.xmp_names for entry in ours)
        people = people_in(photo, self._sidecars) if with_people else []
        basis = digest(self._options.basis, stated, people)
        job = Job(photo, [*stated, *people], "person" if people and not stated else None)
        if slots and len(ours) == len(slots):
            if all(entry.basis == basis for entry in ours):
                return Outcome(photo, Status.SKIPPED, _SAME, None, slots)
            if len({frozenset(_names(entry.result)) for entry in ours}) == 1:
                job = job._replace(unless=_names(ours[0].result))
        for slot in slots:
            _check_writable(Path(slot.file))
        return _Task(job, slots, stated, basis)

    def _finish(self, task: _Task, result: Record | None) -> Outcome:
        photo = task.job.photo
        if result and "error" in result:
            return Outcome(photo, Status.FAILED, result["error"])
        if result and task.slots and not one_line(result["caption"]):
            return Outcome(photo, Status.FAILED, "the model gave no caption: try other --beams")
        try:
            written = [self._write(task, slot, result) for slot in task.slots]
        except (PhotoError, OSError) as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise EvcapError(
                    f"{photo}: the disk is full: free some space, and run the same command"
                ) from error
            return _failure(photo, error)
        if any(written) or not task.slots:
            return Outcome(photo, Status.DONE, "", result, task.slots)
        now = [slot.output.read(photo) for slot in task.slots]
        return Outcome(photo, Status.SKIPPED, _SAME if self._options.refresh else _HAD, None, now)

    def _write(self, task: _Task, slot: Slot, result: Record | None) -> bool:
        old = None if slot.overwrite else slot.entry
        if result is None or (old and set(_names(old.result)) == set(_names(result))):
            assert old
            self._ledger.enter(replace(old, basis=task.basis), *_key(slot, slot.text))
            return False
        now = slot.output.read(slot.photo)
        if (now.file, now.text) != (slot.file, slot.text):  # a person came first, or it was named twice
            return False
        draft = slot.output.draft(slot, result)
        xmp_names = self._options.xmp_names or bool(old and old.xmp_names)
        entry = Entry(result, task.stated, xmp_names, list(draft.keywords), task.basis, self._sweep)
        self._ledger.enter(entry, *_key(slot, draft.text))
        draft.save()
        return True


_HAD, _SAME = "already captioned", "names unchanged"


def _key(slot: Slot, text: str) -> tuple[str, str, str]:
    return identity(slot.file), identity(slot.photo), text


def _names(result: Record) -> list[str]:
    return [found["name"] for found in result["names"]]


def _check_writable(file: Path) -> None:
    """Before the model's time is spent. A rename would also get past a file's own write protection."""
    for path in (file, file.parent):
        if path.exists() and not os.access(path, os.W_OK):
            raise PhotoError(f"read-only ({path}): allow writing there, or use -o FILE elsewhere")


def _failure(photo: str, error: Exception) -> Outcome:
    if isinstance(error, OSError):
        cause = (
            f"{str(error.strerror).lower()} ({error.filename or photo}): check the path and its permissions"
        )
        return Outcome(photo, Status.FAILED, cause)
    return Outcome(photo, Status.FAILED, str(error))


def _foreseen(step: Outcome | _Task) -> Outcome:
    if isinstance(step, Outcome):
        return step
    if not is_url(step.job.photo) and not Path(step.job.photo).exists():
        return Outcome(step.job.photo, Status.FAILED, "no such file: check the path")
    verb = "replace" if any(slot.text for slot in step.slots) else "write"
    return Outcome(
        step.job.photo, Status.PLANNED, "recheck" if step.job.unless is not None else verb, None, step.slots
    )

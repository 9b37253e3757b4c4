"""Records a block of code."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator

from perf_cli._errors import Error
from perf_cli._native import Recorder, Source
from perf_cli._open import name_of
from perf_cli._recording import Recording
from perf_cli._settings import Settings, StrPath, one_or_more

# One recorder would sample another's threads.
_is_recording = threading.Lock()


@contextlib.contextmanager
def record(
    *,
    events: str | Iterable[str] | None = None,
    frequency: int | None = None,
    output: StrPath | None = None,
) -> Iterator[Recording]:
    """Samples this process for as long as a `with` block runs, with Python's and native frames.

    That takes in all its threads, and the threads and processes that they start meanwhile. The
    recording can be read after the block, even if that raised.

    Args:
        events: What to sample, as `perf-cli record -e` takes it, in place of time on the CPU.
        frequency: Samples a second, in place of 4,000.
        output: A file to keep it in. Otherwise it is gone with the `Recording`.

    Raises:
        Error: The kernel refuses, or the file cannot be written.
    """
    if frequency is not None and frequency < 1:
        raise ValueError("frequency must be at least 1")
    chosen: list[str] = one_or_more("events", events)
    with contextlib.ExitStack() as cleanup:
        if not _is_recording.acquire(blocking=False):
            raise Error("this process is being recorded already")
        cleanup.callback(_is_recording.release)
        if output is None:
            unnamed = cleanup.enter_context(tempfile.TemporaryFile())
            name, path = "the recorded block", f"/proc/self/fd/{unnamed.fileno()}"
        else:
            name, path = name_of(output), os.path.abspath(output)
            if os.path.exists(path) and not os.path.isfile(path):
                raise ValueError(f"output must be a file, and {name} is not")

        recording, owner = Recording(None), os.getpid()
        recorder = Recorder(
            path, events=chosen, frequency=frequency, notes_health=output is not None
        )
        try:
            yield recording
        finally:
            # A forked child leaves the block too, and has no recorder.
            if os.getpid() == owner:
                recorder.stop()
                recording._source = Source(name, [path], Settings())

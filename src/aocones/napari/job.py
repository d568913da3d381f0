"""Detection in a thread of its own. The thread touches neither Qt nor the viewer, so both can close while it runs."""

import logging
import threading
from dataclasses import replace

from aocones.core.detection import Detection
from aocones.core.errors import AOConesError
from aocones.core.image import PixelSource


class _CancelledError(Exception):
    """Unwinds a detection from inside its progress callback."""


class DetectionJob:
    """It starts at once. Look at `progress` until it `is_done`; then it has `found` or `error`, unless cancelled."""

    def __init__(self, image: PixelSource, model: str | None) -> None:
        self.progress = ("Starting", 0, 0)
        self.found: Detection | None = None
        self.error = ""
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(image, model), name="aocones detection")
        self._thread.start()

    @property
    def is_done(self) -> bool:
        return not self._thread.is_alive()

    @property
    def is_cancelled(self) -> bool:
        """Python waits for the thread before it exits, so exiting cancels it too."""
        return self._cancelled.is_set() or not threading.main_thread().is_alive()

    def cancel(self) -> None:
        """It stops after the tile, or the band of a huge image, that it is working on."""
        self._cancelled.set()

    def _run(self, image: PixelSource, model: str | None) -> None:
        try:
            # onnxruntime is slow to load, so that happens in this thread too.
            from aocones.detection.detect import detect

            found = detect(image.whole() if image.cell == 1 else image, model=model, progress=self._report)
            self.found = replace(found, known_traits=found.traits)
        except _CancelledError:
            pass
        except AOConesError as error:
            self.error = str(error)
        except MemoryError:
            self.error = "there is not enough memory for this image"
        # A layer's data can be any library's array, and raise anything.
        except Exception as error:
            # Thread pools refuse work once Python is exiting, which is no fault.
            if not self.is_cancelled:
                logging.getLogger(__name__).exception("Detection failed")
            self.error = f"detection failed ({type(error).__name__}: {error})"

    def _report(self, task: str, done: int, total: int) -> None:
        if self.is_cancelled:
            raise _CancelledError
        self.progress = task, done, total

"""Making batches and simulated images in other processes, which share one copy of what they are made from."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from torch.utils.data import DataLoader, Dataset

_ALIGNMENT = 64


def made_in_workers[Made](
    make: Callable[[int], Made], numbers: range, workers: int, for_gpu: bool = False
) -> Iterator[Made]:
    """What `make` gives for each number, in order. With no `workers`, this process does the work."""
    if not workers:
        yield from map(make, numbers)
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield from DataLoader(
            _SharedMaker.stored(make, Path(folder)),
            batch_size=None,
            sampler=numbers,
            num_workers=workers,
            collate_fn=_as_it_is,
            pin_memory=for_gpu,
            worker_init_fn=_use_one_thread,
            # A forked worker can hang on thread pools that OpenCV and onnxruntime have already started.
            multiprocessing_context="spawn",
        )


@dataclass
class _SharedMaker[Made](Dataset[Made]):
    """A function whose arrays lie in one file, which each worker maps into its memory."""

    folder: Path

    @staticmethod
    def stored(make: Callable[[int], Made], folder: Path) -> _SharedMaker[Made]:
        arrays: list[pickle.PickleBuffer] = []
        pickled, bounds = pickle.dumps(make, protocol=5, buffer_callback=arrays.append), []
        with (folder / "arrays").open("wb") as file:
            file.write(bytes(_ALIGNMENT))
            for array in arrays:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                bounds.append((file.tell(), file.tell() + file.write(array.raw())))
        (folder / "maker").write_bytes(pickle.dumps((pickled, bounds)))
        return _SharedMaker(folder)

    @cached_property
    def _make(self) -> Callable[[int], Made]:
        pickled, bounds = pickle.loads((self.folder / "maker").read_bytes())
        arrays = np.memmap(self.folder / "arrays", mode="c").data
        make: Callable[[int], Made] = pickle.loads(pickled, buffers=(arrays[start:end] for start, end in bounds))
        return make

    def __getitem__(self, number: int) -> Made:
        return self._make(number)


def _as_it_is[Made](made: Made) -> Made:
    return made


def _use_one_thread(worker: int) -> None:
    cv2.setNumThreads(0)

"""Array to points, beside other detectors. Each is tuned on the training images and scored on the validation ones."""

import dataclasses
import functools
import itertools
import time
from pathlib import Path

import numpy as np
import onnx
import torch
from inputs import FRAME, first_model
from skimage.feature import blob_log
from timing import heading, row, seconds, shown
from torch.utils.flop_counter import FlopCounterMode

import aocones
from aocones.core.threads import thread_count
from aocones.detection.baselines.density import density_map
from aocones.detection.card import DensityReading
from aocones.detection.runtime import Network
from aocones.evaluation.agreement import agreement
from aocones.evaluation.matching import match
from aocones.formats.points.reading import read_points
from aocones.manifest import cunefare
from aocones.training.density import vgg, xception
from aocones.training.density.models import export_density_model
from aocones.training.detector.unet import ConeNet

_BLOB_THRESHOLDS = 0.005, 0.01, 0.02, 0.05, 0.1


def run(inputs):
    frames = dict(inputs.frames())
    against_blob_log(frames)
    against_matrix_products()
    all_peers(inputs, frames["Real confocal crops, tiled"])


def blobs(pixels, threshold, smallest=1.5):
    """In float32, which is faster than its default."""
    scaled = pixels.astype(np.float32) / pixels.max()
    return blob_log(scaled, smallest, 2 * smallest, 4, threshold)[:, 1::-1]


def against_blob_log(frames):
    heading("Array to points", "`detect`", "`blob_log`", "Speed-up", "Over the first model", "Outside the network")
    first = first_model()
    for name, pixels in frames.items():
        # The threshold at which its count comes nearest to ours; its default of 0.2 finds few cones.
        count, clocked = aocones.detect(pixels).count, Clocked(aocones.load_model().network)
        threshold = min(_BLOB_THRESHOLDS, key=lambda each: abs(len(blobs(pixels, each)) - count))
        model = dataclasses.replace(aocones.load_model(), network=clocked)
        ours, earlier, theirs = seconds(
            functools.partial(aocones.detect, pixels),
            functools.partial(aocones.detect, pixels, model=first),
            functools.partial(blobs, pixels, threshold),
        )
        (whole,) = seconds(lambda: [aocones.detect(pixels, model=model) for _ in range(7)], repeats=1)  # noqa: B023
        row(
            name,
            shown(ours),
            shown(theirs),
            f"{theirs / ours:.1f}×",
            f"{earlier / ours:.2f}×",
            f"{1 - clocked.seconds / whole:.0%}",
        )


class Clocked:
    def __init__(self, network):
        self.network, self.seconds = network, 0

    def __call__(self, channels):
        start = time.perf_counter()
        outputs = self.network(channels)
        self.seconds += time.perf_counter() - start
        return outputs


def against_matrix_products():
    channels = np.random.default_rng(0).standard_normal((2, FRAME + 4, FRAME + 4), np.float32)
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        ConeNet()(torch.from_numpy(channels)[None])
    work, side = counter.get_total_flops() / 2, 2048
    matrix = np.ones((1, side, side), np.float32)
    product = f'<ir_version: 9, opset_import: ["": 18]> square (float[1, 1, {side}, {side}] image) => (float[] y)'
    in_onnxruntime = Network(onnx.parser.parse_model(product + "{y = MatMul(image, image)}").SerializeToString())
    # The faster of two libraries. They run apart, since each one's threads spin for a while after their work.
    rate = side**3 / min(seconds(job)[0] for job in (lambda: matrix @ matrix, lambda: in_onnxruntime(matrix)))
    (took,) = seconds(lambda: aocones.load_model().network(channels))
    heading("The network on a frame", "Its multiply-adds", "Matrix products'", "Share")
    row(shown(took), f"{work / took / 1e9:.0f} G/s", f"{rate / 1e9:.0f} G/s", f"{work / took / rate:.0%}")


def all_peers(inputs, frame):
    detectors = {
        "aocones": (lambda pixels: aocones.detect(pixels).points.xy, [()]),
        "`blob_log`": (blobs, list(itertools.product(_BLOB_THRESHOLDS, (1, 1.5, 2, 3)))),
    }
    if inputs.spotiflow:
        detectors["Spotiflow"] = (
            spotiflow(inputs.spotiflow, frame),
            list(itertools.product((0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6), (1, 3, 5))),
        )
    heading("Detector", "Split: Dice, limits", "Confocal: Dice, limits", "The real confocal frame", "Times ours")
    (ours,) = seconds(lambda: aocones.detect(frame))
    for name, (find, choices) in detectors.items():
        cells = []
        for collection in cunefare.COLLECTIONS:
            training, validation = (
                marked(collection.entries(inputs.clone, part)) for part in ("Training", "Validation")
            )
            best = max(choices, key=lambda choice: scores(find, choice, training[::5]).dice)
            found = scores(find, best, validation)
            cells.append(f"{found.dice:.4f}, ±{found.limits:,.0f}")
        (took,) = (
            [ours]
            if name == "aocones"
            else seconds(functools.partial(find, frame, *best), repeats=1 if name == "Spotiflow" else 7)
        )
        row(name, *cells, shown(took), f"{took / ours:.3g}")
    for name, model in paper_networks():
        (took,) = seconds(functools.partial(density_map, frame, np.ones(frame.shape, bool), model), repeats=1)
        row(f"{name} at the paper's size, its map alone", "", "", shown(took), f"{took / ours:.3g}")


def marked(entries):
    images = [aocones.read_image(entry.image).pixels for entry in entries]
    return [
        (pixels, aocones.Points(read_points(entry.points, pixels.shape), pixels.shape, entry.scale.um_per_px))
        for entry, pixels in zip(entries, images, strict=True)
    ]


def scores(find, choice, images):
    return agreement([match(marks, find(pixels, *choice)) for pixels, marks in images])


def spotiflow(folder, frame):
    """In the faster memory layout, and with whichever tiling is fastest on the frame."""
    from spotiflow.model import Spotiflow

    model = Spotiflow.from_folder(folder, which="last", map_location="cpu").to(memory_format=torch.channels_last)

    def find(pixels, threshold, distance, tiles=None):
        # Its peak finder leaves OpenMP with half the cores.
        torch.set_num_threads(thread_count())
        tiles = (tiles or fastest) if pixels.shape == frame.shape else 1
        found = model.predict(pixels, threshold, (tiles, tiles), min_distance=distance, device="cpu", verbose=False)
        return found[0][:, ::-1]

    fastest = min((1, 3), key=lambda tiles: seconds(lambda: find(frame, 0.5, 1, tiles), repeats=1))
    return find


def paper_networks():
    """Untrained, since a network's time does not depend on its weights."""
    for name, network, stride, reading in (
        ("MTSSL", vgg.DensityPath(vgg.MultiTaskNet(1, True)), vgg.STRIDE, DensityReading(sigma_px=2)),
        ("CoDE", xception.XceptionUNet(1), xception.STRIDE, DensityReading(sigma_px=1, zoom=1.75)),
    ):
        yield name, export_density_model(network, stride, reading, Path(name), name)[1]

"""The plugin's two panels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Layer
from qtpy.QtCore import Qt, QTimer
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import (
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QMainWindow,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from aocones.core.errors import AOConesError, InputError, SettingsError
from aocones.core.scale import Scale, agreed_scale
from aocones.napari.job import DetectionJob
from aocones.napari.layers import LayerData, describe, detection_layers
from aocones.napari.reader import FOLDER_KEY, open_image_layers
from aocones.napari.selection import pixels_of, placement_of, slice_in_view, um_per_px_of
from aocones.results.records import Failure, Record
from aocones.results.run import read_outcomes, read_run

_POLL_MS = 50
_NO_IMAGE = "Select one image layer."
_LEAST_WIDTH = 260
"""Of a panel, in pixels: a count and its interval fit on one line."""


@dataclass(frozen=True)
class _Running:
    """A detection, and the slice of a layer that it is for."""

    job: DetectionJob
    layer: ImageLayer
    slice_index: tuple[int, ...]


class DetectCones(QWidget):
    """Detects the cones in the selected image layer, and adds them and their areas as layers."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer = napari_viewer
        self._running: _Running | None = None
        self._id_of_last_layer: object = None
        self.layer_name, self.result = _plain_label(), _text_box()
        self.scale, self.model = QLineEdit(), QLineEdit()
        self.model.setPlaceholderText("bundled")
        self.model.setToolTip('A model folder, or "delaunay"')
        self.button, self.progress = QPushButton(), QProgressBar()
        self._timer = QTimer(self)

        form = QFormLayout()
        form.addRow("µm per pixel", self.scale)
        form.addRow("Model", _with_folder_button(self.model, "Model folder"))
        column = QVBoxLayout(self)
        column.addWidget(self.layer_name)
        column.addLayout(form)
        for widget in (self.button, self.progress, self.result):
            column.addWidget(widget)
        self.setMinimumWidth(_LEAST_WIDTH)

        self.button.clicked.connect(self._start_or_cancel)
        self._timer.timeout.connect(self._poll)
        # By the time of this signal the widget's own methods can no longer be called.
        self._jobs: set[DetectionJob] = set()
        self.destroyed.connect(partial(_cancel_all, self._jobs))
        napari_viewer.layers.selection.events.active.connect(self._refresh)
        napari_viewer.layers.events.connect(self._on_layer_event)
        self._refresh()

    @property
    def is_running(self) -> bool:
        """Whether a detection has begun and its outcome is not shown yet."""
        return self._running is not None

    def _selected(self) -> ImageLayer | None:
        layer = self._viewer.layers.selection.active
        return layer if isinstance(layer, ImageLayer) else None

    def _on_layer_event(self, event: Any) -> None:
        if event.type in ("name", "scale", "units", "affine"):
            self._refresh()

    def _refresh(self) -> None:
        layer = self._running.layer if self._running else self._selected()
        # The result of one image must not stand under the name of another.
        if layer is not None and layer.unique_id != self._id_of_last_layer:
            self._id_of_last_layer = layer.unique_id
            self.result.clear()
        um_per_px = None if layer is None else um_per_px_of(layer)
        self.layer_name.setText(_NO_IMAGE if layer is None else layer.name)
        self.scale.setPlaceholderText(f"{um_per_px:.4g}, from the layer" if um_per_px else "unknown")
        self.button.setText("Cancel" if self._running else "Detect cones")
        self.button.setEnabled(layer is not None)
        self.progress.setVisible(self.is_running)

    def _start_or_cancel(self) -> None:
        if self._running:
            self._running.job.cancel()
            self.result.setPlainText("Stopping…")
            return
        if (layer := self._selected()) is None:
            return
        try:
            index = slice_in_view(self._viewer, layer)
            image = pixels_of(layer, index).with_scale(self._um_per_px(layer))
        except AOConesError as error:
            self.result.setPlainText(_sentence(str(error)))
            return
        job = DetectionJob(image, _typed_path(self.model) or None)
        self._running = _Running(job, layer, index)
        self._jobs.add(job)
        self.result.clear()
        self.progress.setRange(0, 0)
        self._timer.start(_POLL_MS)
        self._refresh()

    def _um_per_px(self, layer: ImageLayer) -> float | None:
        """The typed scale must agree with the layer's, or one left from another image would give a wrong density."""
        own, text = um_per_px_of(layer), self.scale.text().strip()
        if not text:
            return own
        try:
            typed = float(text.replace(",", "."))
        except ValueError:
            typed = math.nan
        if not typed > 0:
            raise SettingsError(f'µm per pixel must be a number above zero, not "{text}"')
        agreed_scale(Scale(typed, "typed here"), Scale(own, "the layer's") if own else None)
        return typed

    def _poll(self) -> None:
        assert self._running is not None
        job, layer, index = self._running.job, self._running.layer, self._running.slice_index
        is_open = layer in self._viewer.layers
        if not is_open:
            job.cancel()
        if not job.is_done:
            task, done, total = job.progress
            self.progress.setRange(0, total)
            self.progress.setValue(done)
            self.progress.setFormat(f"{task}: %v of %m")
            return
        self._timer.stop()
        self._jobs.discard(job)
        self._running = None
        self._refresh()
        if job.is_cancelled:
            self.result.setPlainText("Cancelled." if is_open else "Cancelled, since the layer was closed.")
        elif job.found is None:
            self.result.setPlainText(_sentence(job.error))
        else:
            name = f"{layer.name} slice {', '.join(map(str, index))}" if index else layer.name
            _add(self._viewer, detection_layers(job.found, name, placement_of(layer, index)))
            self._viewer.layers.selection.active = layer
            self.result.setPlainText(f"{describe(job.found, job.found.count)}\n{name}")


class BrowseResults(QWidget):
    """Lists every image of a results folder. The chosen one takes the place of the folder's open layers."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer = napari_viewer
        self._outcomes: list[Record | Failure] = []
        self._listed: Path | None = None
        self._grader: str | None = None
        self.folder, self.images, self.result = QLineEdit(), QListWidget(), _text_box()
        self.folder.setPlaceholderText("Results folder")

        column = QVBoxLayout(self)
        column.addLayout(_with_folder_button(self.folder, "Results folder", self._list))
        column.addWidget(self.images, stretch=2)
        column.addWidget(self.result, stretch=1)
        self.setMinimumWidth(_LEAST_WIDTH)

        self.folder.returnPressed.connect(self._list)
        self.images.currentRowChanged.connect(self._show)
        napari_viewer.layers.events.inserted.connect(self._follow_layers)
        self._follow_layers()

    def _follow_layers(self) -> None:
        """Lists the folder that was opened last."""
        folders = [layer.metadata[FOLDER_KEY] for layer in self._viewer.layers if FOLDER_KEY in layer.metadata]
        if folders and Path(folders[-1]) != self._listed:
            self.folder.setText(folders[-1])
            self._list()

    def _list(self) -> None:
        self.images.clear()
        self._listed = Path(_typed_path(self.folder)).absolute()
        try:
            self._outcomes, self._grader = read_outcomes(self._listed), read_run(self._listed).grader
        except AOConesError as error:
            self.result.setPlainText(_sentence(str(error)))
            return
        for number, each in enumerate(self._outcomes, 1):
            label = each.entry.label if isinstance(each, Record) else f"(not counted) {each.label}"
            self.images.addItem(f"{number}. {label}")
        self.result.setPlainText(f"Choose an image. The folder has {len(self._outcomes):,}.")

    def _show(self, row: int) -> None:
        if row < 0 or self._listed is None:
            return
        layers = self._viewer.layers
        make_canvas_current(self)
        with layers.batched_update():
            for layer in [each for each in layers if each.metadata.get(FOLDER_KEY) == str(self._listed)]:
                layers.remove(layer)
        try:
            if isinstance(outcome := self._outcomes[row], Failure):
                raise InputError(outcome.message)
            image = open_image_layers(self._listed, outcome, self._grader)
        except AOConesError as error:
            self.result.setPlainText(_sentence(str(error)))
            return
        _add(self._viewer, image.layers)
        self._viewer.reset_view()
        self.result.setPlainText("\n".join(filter(None, (image.note, image.summary))))


def make_canvas_current(panel: QWidget) -> None:
    """Call this before removing layers from the window that holds `panel`.

    napari frees a layer's buffers in whichever OpenGL context is current. If that is not the canvas's, a later draw
    can crash the driver.
    """
    while parent := panel.parentWidget():
        panel = parent
    middle = panel.centralWidget() if isinstance(panel, QMainWindow) else None
    if middle and (canvas := middle.findChild(QOpenGLWidget)):
        canvas.makeCurrent()


def _cancel_all(jobs: set[DetectionJob], *_: object) -> None:
    for job in jobs:
        job.cancel()


def _add(viewer: ViewerModel, layers: list[LayerData]) -> None:
    for layer in layers:
        viewer.add_layer(Layer.create(*layer))


def _plain_label() -> QLabel:
    """Qt would take a name in angle brackets for markup, and widen the panel to fit a long one."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return label


def _text_box() -> QPlainTextEdit:
    """Unlike a label, it breaks a long file name and scrolls, so that a small panel cuts nothing off."""
    box = QPlainTextEdit()
    box.setReadOnly(True)
    return box


def _with_folder_button(field: QLineEdit, title: str, chosen: Callable[[], None] | None = None) -> QHBoxLayout:
    def choose() -> None:
        if folder := QFileDialog.getExistingDirectory(field, title, field.text()):
            field.setText(folder)
            if chosen:
                chosen()

    button, row = QPushButton("Choose…"), QHBoxLayout()
    button.clicked.connect(choose)
    row.addWidget(field)
    row.addWidget(button)
    return row


def _typed_path(field: QLineEdit) -> str:
    """Windows puts a copied path in quotes."""
    return field.text().strip().strip('"')


def _sentence(message: str) -> str:
    """A message can start with a path, so it is not given a capital."""
    return f"Error: {message.rstrip('.')}."

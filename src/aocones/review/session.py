"""A review, from opening its page to bringing the tables up to date."""

import getpass
import socket
import threading
import webbrowser
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Self

from aocones.core.errors import InputError, SettingsError
from aocones.core.extras import require_extra
from aocones.core.text import some_of
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.formats.files import as_path, sha256
from aocones.formats.layout import EDITS, is_results_folder
from aocones.manifest.inputs import list_inputs
from aocones.results.grading.edits import overruled
from aocones.results.run import read_records
from aocones.review.address import take_address
from aocones.review.worklist import Role
from aocones.study.count import count_study
from aocones.study.outputs import Outputs
from aocones.study.report import report_study
from aocones.study.results import Results, open_results
from aocones.study.settings import Origin

_WAKE_SECONDS = 0.5
"""On Windows, Ctrl-C does not end a wait. This is the longest that it then goes unnoticed."""
_STOP_SECONDS = 120
"""How long a request may hold up the end. One that writes a montage's tables holds the folder until it is done."""


class ReviewSession:
    """A review page that is being served in the background. A `with` block closes it at its end.

    Attributes:
        address: Of the page. It holds a secret, and works only on this computer.
        folder: The results folder.
        grader: Whose edits are saved.
        notes: What the grader should know about the marks that were taken in.
        errors: Why each image whose marks could not be taken in is missing from the review.
    """

    def __init__(self, results: Outputs, role: Role, port: int) -> None:
        import uvicorn

        from aocones.review.answers import Answers
        from aocones.review.server import review_app

        self.folder, self.grader, self._role = results.folder.absolute(), role.grader, role
        answers = Answers(self.folder, role)
        review = sha256(ascii((self.folder.resolve(), replace(role, grader=role.grader.casefold()))).encode())[:24]
        address = take_address(review, port)
        self.address, self.errors = str(address), results.errors
        self.notes = (*results.notes, *answers.worklist.notes, *address.notes)
        app, listener = review_app(answers, address.token), address.listener
        config = uvicorn.Config(
            app,
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=_STOP_SECONDS,
        )
        self._server, self._stopped = uvicorn.Server(config), threading.Event()
        # A notebook's own thread is already running an event loop.
        threading.Thread(target=self._serve, args=(listener,), daemon=True).start()

    @property
    def has_edits(self) -> bool:
        """Whether any grader has edited any of the folder's images."""
        return (self.folder / EDITS).is_dir()

    def wait(self) -> None:
        """Wait while the page is served, which it is until another thread closes it or the user presses Ctrl-C."""
        while not self._stopped.wait(_WAKE_SECONDS):
            pass

    def close(self) -> Results:
        """Stop serving the page, and write the folder's tables and report again if there are any edits.

        Returns:
            The results, with the corrections.

        Raises:
            AOConesError: If the folder cannot be written. The edits are safe, since each was saved as it was made.
        """
        self._server.should_exit = True
        self.wait()
        if not self.has_edits:
            return open_results(self.folder)
        results = report_study(self.folder)
        if others := overruled(self.folder, self.grader):
            note = f"Another grader's marks come before yours for {some_of(others)}. "
            note += f"To use yours, run report on {self.folder} with `grader={self.grader!r}`."
            return replace(results, notes=(*results.notes, note))
        return results

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"ReviewSession(address={self.address!r}, grader={self.grader!r})"

    def _repr_html_(self) -> str:
        return (
            f'<a href="{self.address}" target="_blank">Review {escape(self.folder.name)} as {escape(self.grader)}</a>'
        )

    def _serve(self, listener: socket.socket) -> None:
        try:
            with listener:
                self._server.run([listener])
        finally:
            self._stopped.set()


def review_study(
    source: AnyPath,
    output: AnyPath | None = None,
    *,
    origin: Origin | None = None,
    grader: str | None = None,
    masked: bool = False,
    adjudicate: bool = False,
    for_training: bool = False,
    port: int = 0,
    browser: bool = True,
    progress: Progress = no_progress,
) -> ReviewSession:
    """Start a page in which to check and correct cones, as `aocones review` does. It needs the review extra.

    It returns at once. Each edit is saved as it is made; close the session to bring the tables up to date.

    Args:
        source: A results folder. With `output`, a manifest or a folder of images whose points files are to be
            reviewed: they are taken in as by `count_study` with `use_points`.
        output: The results folder to make from such marks.
        origin: The number of the first pixel in points files whose form does not show it.
        grader: Your name. Graders do not see each other's edits. The default is your login.
        masked: Hide the files' names, and with them the subject, the group, the date and the order of visits.
        adjudicate: Settle the differences in the images that two graders have finished.
        for_training: List first a variety of the images that the model is least sure of, which teach it the most.
        port: The default is that of your last review of this folder, or else any that is free.
        browser: Open the page in the browser.
        progress: Called with what is being done, the units finished and their total.

    Returns:
        The session, with the page's `address`.

    Raises:
        AOConesError: If the extra is missing, there is no image to review or adjudicate, or the port cannot be used.
    """
    require_extra("review", "reviewing")
    if masked and for_training:
        raise SettingsError("`for_training` cannot go with `masked`, since its order tells which images are alike")
    found = _folder_to_review(as_path(source), as_path(output) if output else None, origin, progress)
    if masked and (found.notes or found.errors) and not is_results_folder(as_path(source)):
        note = "Notes and errors on taking in the marks are withheld, since they name files. The summary has them."
        found = Outputs(found.folder, notes=(note,))
    session = ReviewSession(
        found, Role((grader or "").strip() or getpass.getuser(), masked, adjudicate, for_training), port
    )
    if browser:
        webbrowser.open(session.address)
    return session


def _folder_to_review(source: Path, output: Path | None, origin: Origin | None, progress: Progress) -> Outputs:
    """The results folder, which is made from the marks of `source` unless one is there already."""
    if is_results_folder(source):
        if output and output.resolve() != source.resolve():
            raise SettingsError("a results folder is reviewed in place; leave out `output`")
        return Outputs(source)
    if not output:
        raise InputError(
            f"{source} is not a results folder; to review existing marks, say where to keep them with `output`"
        )
    if not (is_results_folder(output) and (records := read_records(output))):
        imported = count_study(source, output, use_points=True, origin=origin, progress=progress)
        if not imported.images:
            raise InputError(f"there is no image to review: {imported.errors[0]}")
        return imported
    # Counting again would remove its maps and comparisons, and any scale that was given for it.
    listed = {entry.image.resolve() for entry in list_inputs([source])}
    if any(record.model or record.entry.image.resolve() not in listed for record in records):
        raise SettingsError(f"{output} holds other results than the marks of {source}; choose another `output`")
    note = f"{output} is reviewed as it stands. To take in marks that are new or changed, count with `use_points`."
    return Outputs(output, notes=(note,))

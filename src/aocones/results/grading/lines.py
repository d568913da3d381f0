"""One line of an edit log."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from aocones.core.strict import Strict

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Place = tuple[Coordinate, Coordinate]
Bounds = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
"""Left, top, right and bottom."""
Action = Literal[
    "add", "move", "delete", "classify", "clear", "ungradable", "gradable", "accept", "undo", "redo",
    "move_window", "move_fovea", "choose",
]  # fmt: skip


class Edit(Strict):
    """One line of a log. Cones are numbered as in the starting points and on from there; a move gives a new number."""

    action: Action
    cone: int | None = Field(default=None, ge=0)
    at: Place | None = None
    was_at: Place | None = None
    """Where `cone` lay. Logs before format 3 do not say."""
    outline: list[Place] | None = Field(default=None, min_length=3, max_length=5000)
    """The corners of a region. Without them or `bounds`, `ungradable` is the whole image."""
    reason: str | None = Field(default=None, max_length=500)
    answer: Literal["hidden", "lost", "cannot_tell"] | None = None
    """With `accept`: what became of the cones in the unsettled area. No answer leaves it unsettled."""
    cone_class: Literal["reflective", "dark", "unknown"] | None = None
    """With `classify`."""
    window: str | None = Field(default=None, max_length=100)
    """The name of the sample window that is accepted, rejected or moved."""
    bounds: Bounds | None = None
    """Of that window, or of the difference that is settled."""
    fovea: Place | None = None
    windows: dict[str, Bounds] | None = None
    """Where all the windows lie from now on, by their names. With it, `fovea` is the grader's centre or none."""
    difference: int | None = Field(default=None, ge=0)
    side: Literal[0, 1] | None = None
    """With `choose`: which of the two graders is followed. With neither, the place stays as it is now."""
    id: str | None = Field(default=None, max_length=60)
    """The page's name for the edit, as `<tab>-<number>`, so that one which is sent twice is made once."""
    seconds: float | None = Field(default=None, ge=0, le=1e6)
    """How long the grader worked on the image since their last edit of it."""
    masked: Literal[True] | None = None
    """Whether the page hid which eye and visit this is."""
    grader: str = ""
    time: str = ""

    @model_validator(mode="after")
    def _has_proper_bounds(self) -> Self:
        for left, top, right, bottom in filter(None, (self.bounds, *(self.windows or {}).values())):
            if not (left < right and top < bottom):
                raise ValueError("bounds are left, top, right and bottom")
        return self

    @property
    def lifts_rejection(self) -> bool:
        """Whether it makes part of a rejected image gradable."""
        return self.action in ("gradable", "clear")

    @property
    def is_verdict(self) -> bool:
        """Whether it accepts or rejects the image or a window."""
        return self.action == "accept" or (self.action == "ungradable" and not self.outline)

    @property
    def changes_marks(self) -> bool:
        """Whether it can change a cone or an area."""
        if self.action == "accept":
            return self.answer in ("hidden", "lost")
        return self.action != "move_window" and self.windows is None


class Format1Edit(Edit):
    """Made on a page that showed a region as empty after it had been marked ungradable and then gradable.

    So its grader may have marked the cones there again. On that page, clearing left a rejected image rejected.

    The edges of its regions lay where the installed OpenCV drew them, which can be a cell from where they lie now. So
    a cone or a place that the page allowed is allowed on replay, on whichever side of an edge it falls.
    """

    @property
    def lifts_rejection(self) -> bool:
        return self.action == "gradable"

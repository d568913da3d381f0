"""Undo and redo."""


class History[StepType]:
    """What stands, and what has been undone and can still be redone."""

    def __init__(self) -> None:
        self.done: list[StepType] = []
        self._undone: list[StepType] = []

    def allows(self, action: str) -> bool:
        """False for an undo or a redo that has nothing to act on."""
        return bool({"undo": self.done, "redo": self._undone}.get(action, True))

    def add(self, action: str, item: StepType) -> StepType:
        """Takes in the next edit. Returns what it switches on or off: `item`, or what an undo or a redo acts on."""
        if action == "undo":
            self._undone.append(self.done.pop())
            return self._undone[-1]
        if action == "redo":
            item = self._undone.pop()
        else:
            self._undone.clear()
        self.done.append(item)
        return item

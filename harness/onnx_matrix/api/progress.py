"""How a long call tells of its progress."""


class Progress:
    """Silent. A subclass shows what it likes."""

    def say(self, text: str) -> None:
        """Something worth a line, such as a download. It may be called from any thread."""

    def start(self, cells: int) -> None:
        """The run will have this many cells."""

    def advance(self, cells: int) -> None:
        """This many more are done."""

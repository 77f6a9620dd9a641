"""How a source says that it cannot work here, or has stopped working."""


class Unavailable(Exception):
    """The message is one line for the user: what is lacking, and how to get it."""

    def __init__(self, message: str, retry_after: float = 10.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Broken(Unavailable):
    """What it reads is there, and has failed. What the source last said is kept, and cannot be trusted."""

    def __init__(self, message: str, retry_after: float = 3.0) -> None:
        super().__init__(message, retry_after)


class NeedsRoot(Unavailable):
    """What it reads is there, and this user may not read it."""

"""How a source says that it cannot work here."""


class Unavailable(Exception):
    """The message is one line for the user: what is lacking, and how to get it."""

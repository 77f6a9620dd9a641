"""The two ways in which a command ends badly. Their messages are for the user."""


class Failure(Exception):
    status = 1


class UsageError(Failure):
    status = 2

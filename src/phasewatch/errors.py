"""The error that users are meant to read."""


class UserError(Exception):
    """Bad input or a bad set-up. The message is one line that names the cause, shown without a traceback."""

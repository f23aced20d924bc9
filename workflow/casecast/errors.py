"""The error that users see."""


class CasecastError(ValueError):
    """A fault in the user's input or settings, with a message that names its cause and its fix.

    The command line and the workflow print the message without a traceback.
    """

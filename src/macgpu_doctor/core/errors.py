"""The one error type for failures that we expect."""


class MacgpuError(Exception):
    """A failure with a cause and a fix, which an entry point prints without a traceback."""

    def __init__(self, message, fix=""):
        # type: (str, str) -> None
        Exception.__init__(self, message)
        self.message = message
        self.fix = fix

    def report(self):
        # type: () -> str
        """The form that a recipe prints, and that macgpu and its `explain` read back from a log."""
        return "error: " + self.message + ("\n  fix: " + self.fix if self.fix else "")

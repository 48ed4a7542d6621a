"""The one error type for faults that the user can mend."""


class SeldflowError(Exception):
    """Names the file, the fault and the fix. Commands and rules print it without a traceback."""

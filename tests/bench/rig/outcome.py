"""The two ways in which a case ends without a figure."""


class Skip(Exception):
    """The case cannot run on this machine; the text says why."""


class WrongResult(Exception):
    """The product failed or gave a wrong answer, so its speed means nothing."""

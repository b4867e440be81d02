"""What can go wrong before a guest runs. A guest's own failures are `Fault` values instead."""


class CaratSimError(Exception):
    """A problem with the user's input. The message names the cause."""

    status = 125


class LoadError(CaratSimError):
    """The program could not be compiled, linked, loaded or trusted."""


class UsageError(CaratSimError):
    """An option, a setting or a request makes no sense."""

    status = 2

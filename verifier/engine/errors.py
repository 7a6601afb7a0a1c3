"""The errors that are not bugs."""


class UserError(Exception):
    """Something the user can fix. Anything else that is raised is a bug."""

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(problem, remedy)
        self.problem = problem
        self.remedy = remedy

    def __str__(self) -> str:
        gap = "\n" if "\n" in self.problem else " "
        return f"{self.problem}{gap}{self.remedy}".strip()


class VerifierFault(UserError):
    """The verifier cannot do its work here, so an attempt is PAUSED rather than judged.

    Nothing that a candidate prints, returns or uses up may raise this. The text reaches API
    clients, so it never quotes hidden material.
    """


class StoreOutage(Exception):
    """The store cannot be reached for now. Whoever began the work waits, or gives up whole.

    It is no UserError, so that nothing on the way takes it for a missing or damaged blob.
    """

    remedy = "Check that its server is running, and the address and certificate. Then try again."


class TaskRefused(UserError):
    """Freezing found a task unfit to judge with."""

    def __init__(self, task: str, cause: UserError) -> None:
        super().__init__(f"Task {task}: {cause.problem}", cause.remedy)
        self.args = (task, cause)  # as pickle needs them
        self.cause = cause

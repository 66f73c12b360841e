"""A progress bar on stderr, shown only to a person and only when the work is long enough to need one."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_FEWEST_STEPS = 30


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    with ExitStack() as stack:
        advance: Callable[[int, int], None] | None = None

        def report(done: int, total: int) -> None:
            nonlocal advance
            if advance is None and total >= _FEWEST_STEPS and sys.stderr.isatty():
                advance = _start(stack, description)
            if advance:
                advance(done, total)

        yield report


def _start(stack: ExitStack, description: str) -> Callable[[int, int], None]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = stack.enter_context(Progress(*columns, console=Console(stderr=True), transient=True))
    task = bar.add_task(description)
    return lambda done, total: bar.update(task, completed=done, total=total)

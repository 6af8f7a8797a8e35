"""Lines for the user, on standard error."""

import functools
import sys


@functools.cache
def tell_once(line: str) -> None:
    if sys.stderr is not None:
        print("samebits:", " ".join(line.split()), file=sys.stderr, flush=True)

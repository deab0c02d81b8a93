"""The page's models run on one thread, a step at a time, first come first served.

A volume asks for its next slice only when the last is done, so another visitor's scan waits for one
slice and no more. One thread also keeps one set of kernels warm, and one heap.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_thread = ThreadPoolExecutor(1, "models")


def in_turn[**P, Result](job: Callable[P, Result], *given: P.args, **named: P.kwargs) -> Result:
    return _thread.submit(job, *given, **named).result()

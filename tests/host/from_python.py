"""Uses the shared library through ctypes, in this process and in children that it forks."""

import ctypes
import multiprocessing
import sys
import threading

FOREVER = 2**63 - 1
Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
Callable = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p))
Body = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_void_p)

filch = ctypes.CDLL(sys.argv[1])
filch.filch_status_text.restype = ctypes.c_char_p
inherited_pool = ctypes.c_void_p()


@Callable
def double(number: int, result: ctypes.Array[ctypes.c_void_p]) -> int:
    result[0] = 2 * number
    return 0


def use_the_library(number: int) -> int:
    """Gives twice the number, by way of a worker."""
    both = threading.Barrier(2, timeout=20)
    meet = Task(lambda _: both.wait())
    filch.filch_join(None, meet, None, meet, None)
    assert not both.broken

    covered: list[int] = []
    cover = Body(lambda begin, end, _: covered.extend(range(begin, end)))
    filch.filch_for(None, ctypes.c_size_t(0), ctypes.c_size_t(1000), cover, None)
    assert sorted(covered) == list(range(1000))

    future, result = ctypes.c_void_p(), ctypes.c_void_p()
    assert filch.filch_submit(None, double, ctypes.c_void_p(number), ctypes.byref(future)) == 0
    assert filch.filch_future_get(future, ctypes.c_int64(FOREVER), ctypes.byref(result)) == 0
    filch.filch_future_release(future)
    return result.value or 0


def live_as_a_child(number: int) -> int:
    assert b"forked" in filch.filch_status_text(filch.filch_pool_destroy(inherited_pool))
    return use_the_library(number)


def main() -> None:
    assert filch.filch_pool_create(None, ctypes.byref(inherited_pool)) == 0
    assert use_the_library(21) == 42
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as children:
        assert children.map(live_as_a_child, range(1, 9), chunksize=1) == list(range(2, 18, 2))
    assert use_the_library(4) == 8


if __name__ == "__main__":
    main()

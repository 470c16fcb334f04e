"""When a file last changed in any way. On Windows `st_ctime` is when it was created, and `stat` leaves this out."""

import sys
from contextlib import suppress

if sys.platform == "win32":
    import ctypes
    import msvcrt

_FILE_BASIC_INFO = 0
_TICKS_BEFORE_1970 = 116_444_736_000_000_000


def on_windows(path: str) -> int:
    """In nanoseconds. 0 on other systems, and for a file that cannot be opened."""
    if sys.platform == "win32":
        info = (ctypes.c_int64 * 5)()  # when it was created, read, written and changed, in 100 ns; its attributes
        with suppress(OSError), open(path, "rb") as file:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
            if ctypes.windll.kernel32.GetFileInformationByHandleEx(handle, _FILE_BASIC_INFO, info, ctypes.sizeof(info)):
                return (int(info[3]) - _TICKS_BEFORE_1970) * 100
    return 0

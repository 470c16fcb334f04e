import os
import sys

from lorelog.tools.cli import main

# pythonw.exe, which runs the logon task without a window, has no standard streams.
if sys.stdout is None or sys.stderr is None:
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
main()

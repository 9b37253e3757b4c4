"""Starts the driver. Any Python can parse this file, and so can say that it is too old."""

import sys

if sys.hexversion < 0x03080000:
    sys.exit("perf scripts need Python 3.8 or later first on the PATH, and %s is %s"
             % (sys.executable, sys.version.split()[0]))

if __name__ == "__main__":
    import os

    # As in perf, nothing is left beside the script. Our own modules are gone after this run.
    sys.dont_write_bytecode = True
    # Python leaves this out under PYTHONSAFEPATH.
    if os.path.dirname(os.path.realpath(__file__)) not in sys.path[:1]:
        sys.path.insert(0, os.path.dirname(__file__))

    import perf_script_driver

    perf_script_driver.main()

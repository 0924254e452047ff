"""The inner run of one test: `python -m rig MODULE.CLASS.TEST`."""

import fcntl
import socket
import struct
import sys
import unittest

from rig.case import SKIPPED, is_isolated

SIOCSIFFLAGS, IFF_UP = 0x8914, 1

assert is_isolated(), "only HostCase starts this, inside its namespaces"
with socket.socket() as handle:
    fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))

result = unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromName(sys.argv[1]))
if result.skipped:
    print(result.skipped[0][1], file=sys.stderr)
    sys.exit(SKIPPED)
sys.exit(not result.wasSuccessful())

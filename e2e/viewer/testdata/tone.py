"""Plays 440 Hz on the left and 1000 Hz on the right inside the guest, until it is ended."""

import ctypes
import math
import struct

RATE, PLAYBACK, S16LE = 44100, 1, 3

pulse = ctypes.CDLL("libpulse-simple.so.0")
pulse.pa_simple_new.restype = ctypes.c_void_p
form = struct.pack("iIB3x", S16LE, RATE, 2)
stream = pulse.pa_simple_new(None, b"tone", PLAYBACK, None, b"tone", form, None, None, None)
assert stream, "there is no sound server"
samples = [int(12000 * math.sin(2 * math.pi * hertz * i / RATE)) for i in range(RATE // 10) for hertz in (440, 1000)]
tenth = struct.pack(f"<{len(samples)}h", *samples)
while pulse.pa_simple_write(ctypes.c_void_p(stream), tenth, len(tenth), None) == 0:
    pass

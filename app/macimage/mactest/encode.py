"""Writes standard input as an Apple LZ4 stream, with liblz4 as the encoder.

Blocks are linked, so they refer back into earlier ones. As with Apple's encoder,
one that does not shrink is stored, and later ones may still refer to it.
"""
import ctypes
import ctypes.util
import struct
import sys

lib = ctypes.CDLL(ctypes.util.find_library("lz4"))
lib.LZ4_createStream.restype = ctypes.c_void_p
lib.LZ4_compress_fast_continue.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_int] * 3

step = int(sys.argv[1])
data = sys.stdin.buffer.read()
source = ctypes.create_string_buffer(data)
packed = ctypes.create_string_buffer(lib.LZ4_compressBound(step))
stream = lib.LZ4_createStream()
out = sys.stdout.buffer
for at in range(0, len(data), step):
    size = min(step, len(data) - at)
    n = lib.LZ4_compress_fast_continue(stream, ctypes.addressof(source) + at, packed, size, len(packed), 1)
    if n < size:
        out.write(b"bv41" + struct.pack("<II", size, n) + packed.raw[:n])
    else:
        out.write(b"bv4-" + struct.pack("<I", size) + data[at:at + size])
out.write(b"bv4$")

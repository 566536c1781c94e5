package image

import (
	"encoding/binary"

	"github.com/klauspost/compress/zstd"
)

// Offsets in an x86 kernel's boot header.
const (
	setupSectorsAt  = 0x1f1
	headerMagicAt   = 0x202
	payloadOffsetAt = 0x248
	payloadLengthAt = 0x24c
	maxKernelBytes  = 256 << 20
)

// unpackKernel returns the ELF file inside a zstd bzImage, or nil for any other
// kernel. Booting that spares the guest the unpacking, which is slow when it
// is emulated.
func unpackKernel(kernel []byte) []byte {
	if len(kernel) < payloadLengthAt+4 || string(kernel[headerMagicAt:headerMagicAt+4]) != "HdrS" {
		return nil
	}
	start := (int64(kernel[setupSectorsAt])+1)*512 + int64(binary.LittleEndian.Uint32(kernel[payloadOffsetAt:]))
	// The payload ends with its unpacked size, which is no part of the stream.
	end := start + int64(binary.LittleEndian.Uint32(kernel[payloadLengthAt:])) - 4
	if end <= start || end > int64(len(kernel)) {
		return nil
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxKernelBytes))
	if err != nil {
		return nil
	}
	defer decoder.Close()
	elf, err := decoder.DecodeAll(kernel[start:end], nil)
	if err != nil {
		return nil
	}
	return elf
}

package image

import (
	"encoding/binary"
	"os"

	"github.com/klauspost/compress/zstd"

	"belljar/app/fault"
)

// What marks a plain arm64 kernel.
const (
	arm64Magic   = "ARMd"
	arm64MagicAt = 0x38
)

// checkKernel refuses a packed arm64 kernel, on which a Mac's hypervisor hangs.
func (i *Image) checkKernel() error {
	if i.Arch != "arm64" {
		return nil
	}
	f, err := os.Open(i.Kernel())
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	magic := make([]byte, len(arm64Magic))
	if _, err := f.ReadAt(magic, arm64MagicAt); err != nil || string(magic) != arm64Magic {
		return fault.New(fault.Unsupported, "The kernel of the image %s is not a plain arm64 Image, so it would not start.", i.Name).
			WithHint("Update Belljar, and build the image again.").WithCause(err)
	}
	return nil
}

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

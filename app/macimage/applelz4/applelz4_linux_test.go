package applelz4_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"

	"belljar/app/macimage/applelz4"
	"belljar/app/macimage/mactest"
)

func decode(stream []byte) ([]byte, error) {
	return io.ReadAll(io.LimitReader(applelz4.NewReader(bytes.NewReader(stream)), 64<<20))
}

// echoes is noise, zeros and repeats of what came up to 64 KiB before.
func echoes(seed uint64, size int) (data []byte) {
	source := rand.NewChaCha8([32]byte{byte(seed)})
	random := rand.New(source)
	for len(data) < size {
		run := make([]byte, 1+random.IntN(20<<10))
		switch random.IntN(4) {
		case 0:
			_, _ = source.Read(run)
		case 1, 2:
			copy(run, data[max(0, len(data)-1-random.IntN(64<<10)):])
		}
		data = append(data, run...)
	}
	return data[:size]
}

func TestWhatLiblz4EncodesComesBack(t *testing.T) {
	for seed, block := range []int{100, 4 << 10, 64<<10 - 1, 64 << 10, 1 << 20} {
		data := echoes(uint64(seed), 400<<10+seed)
		stream := mactest.AppleLZ4(t, data, block)
		require.NoError(t, iotest.TestReader(applelz4.NewReader(iotest.HalfReader(bytes.NewReader(stream))), data), "blocks of %d", block)
	}
}

func TestABlockRefersBackAcrossStoredBlocks(t *testing.T) {
	const block = 16 << 10
	noise := make([]byte, 3*block)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	data := slices.Concat(noise, noise[:block])
	stream := mactest.AppleLZ4(t, data, block)

	last := stream[3*(8+block):]
	require.Equal(t, "bv4-bv41", string(stream[:4])+string(last[:4]))
	_, err := lz4.UncompressBlock(last[12:12+binary.LittleEndian.Uint32(last[8:])], make([]byte, block))
	require.Error(t, err, "the last block must need the earlier ones")
	got, err := decode(stream)
	require.NoError(t, err)
	require.Equal(t, data, got)
}

func TestBadStreamsAreRefused(t *testing.T) {
	good := mactest.AppleLZ4(t, echoes(1, 600), 200)
	for end := range good {
		_, err := decode(good[:end])
		require.ErrorIs(t, err, applelz4.ErrCorrupt, "cut at %d", end)
	}
	for name, stream := range map[string]string{
		"the standard frame":     "\x04\x22\x4d\x18\x64\x40\xa7",
		"4 GiB stored":           "bv4-\xff\xff\xff\xff",
		"4 GiB encoded":          "bv41\x01\x00\x00\x00\xff\xff\xff\xff",
		"less than it says":      "bv41\x05\x00\x00\x00\x02\x00\x00\x00\x10abv4$",
		"more than it says":      "bv41\x01\x00\x00\x00\x03\x00\x00\x00\x20abbv4$",
		"back before the start":  "bv41\x0a\x00\x00\x00\x0a\x00\x00\x00\x10a\x09\x00\x50bcdefbv4$",
		"nothing for some bytes": "bv41\x05\x00\x00\x00\x00\x00\x00\x00bv4$",
	} {
		_, err := decode([]byte(stream))
		require.ErrorIs(t, err, applelz4.ErrCorrupt, name)
	}
}

// FuzzReader holds that a stream gives what its headers add up to, or is called corrupt.
func FuzzReader(f *testing.F) {
	f.Add(mactest.AppleLZ4(f, bytes.Repeat([]byte("one two three "), 40), 100))
	f.Add([]byte("bv4-\x02\x00\x00\x00hibv4$"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		in := bytes.NewReader(stream)
		got, err := io.Copy(io.Discard, applelz4.NewReader(in))
		if err != nil {
			require.ErrorIs(t, err, applelz4.ErrCorrupt)
			return
		}
		var stated int64
		for string(stream[:4]) != "bv4$" {
			size := binary.LittleEndian.Uint32(stream[4:])
			if stated += int64(size); stream[3] == '1' {
				size = 4 + binary.LittleEndian.Uint32(stream[8:])
			}
			stream = stream[8+size:]
		}
		require.Equal(t, stated, got)
		require.Equal(t, len(stream)-4, in.Len(), "what follows the end mark is left unread")
	})
}

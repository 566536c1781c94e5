package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/app/fault"
)

func draft(t require.TestingT, dir string) *Lease {
	store, err := Open(dir)
	require.NoError(t, err)
	l, err := store.Draft()
	require.NoError(t, err)
	l.SandboxName, l.Image, l.ImageDigest, l.OS, l.Runtime, l.CPUs, l.MemoryMB, l.DiskGB = "box", "linux", "sha256:3d", "linux", "qemu", 1, 512, 1
	return l
}

var anything = Intake{Admit: func(*Record) error { return nil }, Room: func(int64) error { return nil }}

func TestAnArchiveComesBackWholeOrNotAtAll(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		dir, err := os.MkdirTemp(t.TempDir(), "")
		require.NoError(r, err)
		from, to := draft(r, dir), draft(r, filepath.Join(dir, "other"))
		var content []byte
		for range rapid.IntRange(0, 6).Draw(r, "runs") {
			length := rapid.SampledFrom([]int{1, block - 1, block, 3 * block, maxPiece + 1}).Draw(r, "length")
			content = append(content, bytes.Repeat([]byte{rapid.ByteRange(0, 1).Draw(r, "byte")}, length)...)
		}
		from.Name, from.Sandbox, from.Taker, from.Pinned = "base", "sb_a", "agent", true
		require.NoError(r, os.WriteFile(filepath.Join(from.Machine(), "disk.img"), content, 0o600))
		var archive bytes.Buffer
		require.NoError(r, from.Export(&archive))
		data := archive.Bytes()
		harm := rapid.SampledFrom([]string{"none", "cut", "flip"}).Draw(r, "harm")
		if at := rapid.IntRange(0, len(data)-1).Draw(r, "at"); harm == "cut" {
			data = data[:at]
		} else if harm == "flip" {
			data[at] ^= 1
		}
		if err := to.Import(bytes.NewReader(data), anything); err != nil {
			require.True(r, harm != "none" && (fault.Is(err, fault.Invalid) || fault.Is(err, fault.Unsupported)), "%v", err)
			return
		}
		got, err := os.ReadFile(filepath.Join(to.Machine(), "disk.img"))
		require.NoError(r, err)
		require.True(r, harm != "cut" && bytes.Equal(content, got))
		require.True(r, to.Imported && to.Name == "base" && to.Sandbox == "" && to.Taker == "" && !to.Pinned && to.ID != from.ID)
	})
}

// handMade is an archive of one file, before it is compressed.
func handMade(f file, p piece) []byte {
	h := head{Version: 1, Name: "a", SandboxName: "a", Image: "a", ImageDigest: "a", OS: "a", Arch: runtime.GOARCH, Runtime: "a", DiskGB: 1, Files: []file{f}}
	out := bytes.NewBufferString(magic)
	_ = json.NewEncoder(out).Encode(h)
	_ = binary.Write(out, binary.BigEndian, p)
	out.WriteString("x")
	_ = binary.Write(out, binary.BigEndian, piece{})
	return out.Bytes()
}

func compressed(t *testing.T, plain []byte) io.Reader {
	w, err := zstd.NewWriter(nil, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	return bytes.NewReader(w.EncodeAll(plain, nil))
}

func TestAnImportIsHostile(t *testing.T) {
	sound := handMade(file{"disk.img", 1}, piece{0, 1})
	require.NoError(t, draft(t, t.TempDir()).Import(compressed(t, sound), anything))
	for name, archive := range map[string][]byte{
		"a path":            handMade(file{"../checkpoint.json", 1}, piece{0, 1}),
		"a backing file":    handMade(file{"scratch.qcow2", 1}, piece{0, 1}),
		"an unchecked VHDX": handMade(file{"scratch.vhdx", 1}, piece{0, 1}),
		"a device's name":   handMade(file{"con.img", 1}, piece{0, 1}),
		"a huge file":       handMade(file{"disk.img", 1 << 50}, piece{0, 1}),
		"a stray piece":     handMade(file{"disk.img", 1}, piece{1 << 62, 1}),
		"a negative piece":  handMade(file{"disk.img", 1}, piece{-1, 1}),
		"a tail":            append(sound, 0),
		"escapes":           bytes.Replace(sound, []byte(`"os":"a"`), []byte(`"os":"\u001b"`), 1),
	} {
		err := draft(t, t.TempDir()).Import(compressed(t, archive), anything)
		require.True(t, fault.Is(err, fault.Invalid), "%s: %v", name, err)
	}
	newer := bytes.Replace(sound, []byte(`"version":1`), []byte(`"version":2`), 1)
	require.ErrorContains(t, draft(t, t.TempDir()).Import(compressed(t, newer), anything), "newer version")
	full := Intake{Admit: anything.Admit, Room: func(int64) error { return io.ErrShortWrite }}
	require.ErrorIs(t, draft(t, t.TempDir()).Import(compressed(t, sound), full), io.ErrShortWrite)
}

func FuzzImport(f *testing.F) {
	f.Add(handMade(file{"disk.img", 1}, piece{0, 1}))
	f.Fuzz(func(t *testing.T, plain []byte) {
		dir := t.TempDir()
		l := draft(t, dir)
		_ = l.Import(compressed(t, plain), anything)
		l.Close()
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Empty(t, left)
	})
}

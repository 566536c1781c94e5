package disk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func qemuImg(t testing.TB, args ...string) {
	t.Helper()
	if out, err := exec.Command("qemu-img", args...).CombinedOutput(); err != nil {
		t.Fatalf("qemu-img %q: %v: %s", args, err, out)
	}
}

// rawDisk has a GPT's signature.
func rawDisk(t testing.TB) string {
	t.Helper()
	data := bytes.Repeat([]byte("belljar!"), 1<<17)
	copy(data[512:], "EFI PART")
	path := filepath.Join(t.TempDir(), "root.ext4")
	if err := os.WriteFile(path, data, 0o444); err != nil {
		t.Fatal(err)
	}
	return path
}

func vhdxBytes(t testing.TB) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.vhdx")
	qemuImg(t, "convert", "-f", "raw", "-O", "vhdx", "-o", "block_size=1M,log_size=1M", rawDisk(t), path)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestQEMUReadsTheVHDAsTheRawDisk(t *testing.T) {
	raw := rawDisk(t)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := EnsureVHD(cancelled, raw); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: %v", err)
	}
	for range 2 {
		path, err := EnsureVHD(t.Context(), raw)
		if err != nil {
			t.Fatal(err)
		}
		// Like Hyper-V, it is to take the size from the footer and not from the geometry.
		qemuImg(t, "compare", "--image-opts", "driver=raw,file.filename="+raw, "driver=vpc,force_size_calc=current_size,file.filename="+path)
		if err := os.Truncate(path, 1000); err != nil { // A damaged copy is made again.
			t.Fatal(err)
		}
	}
}

func TestReadingAVHDX(t *testing.T) {
	good := vhdxBytes(t)
	nameLog := func(data []byte) {
		for _, at := range []int{section, 2 * section} {
			header := data[at : at+headerBytes]
			header[48] = 1
			clear(header[4:8])
			le.PutUint32(header[4:], crc32.Checksum(header, crc32.MakeTable(crc32.Castagnoli)))
		}
	}
	addParent := func(data []byte) {
		table := bytes.Index(data, []byte("metadata"))
		data[table+int(le.Uint32(data[bytes.Index(data, []byte(parametersItem))+16:]))+4] |= 2
	}
	for name, c := range map[string]struct {
		change func([]byte)
		want   VHDX
	}{
		"as written":       {func([]byte) {}, VHDX{Bytes: 1 << 20, GPT: true}},
		"one torn header":  {func(d []byte) { d[2*section+48]++ }, VHDX{Bytes: 1 << 20, GPT: true}},
		"with an MBR":      {func(d []byte) { d[bytes.Index(d, []byte("EFI PART"))] = 0 }, VHDX{Bytes: 1 << 20}},
		"with a log":       {nameLog, VHDX{Bytes: 1 << 20, GPT: true, Dirty: true}},
		"with a parent":    {addParent, VHDX{Bytes: 1 << 20, GPT: true, Differencing: true}},
		"two torn headers": {func(d []byte) { d[section+9]++; d[2*section+9]++ }, VHDX{}},
		"another format":   {func(d []byte) { copy(d, "conectix") }, VHDX{}},
	} {
		data := bytes.Clone(good)
		c.change(data)
		if got, err := parseVHDX(bytes.NewReader(data)); got != c.want || errors.Is(err, ErrNotVHDX) != (c.want == VHDX{}) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestAVHDXThatIsCutShortIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		options      string
		size, lastAt int64
	}{
		"dynamic":                 {"block_size=8M", 16 << 20, 15 << 20},
		"fixed":                   {"block_size=1M,subformat=fixed", 16 << 20, 15 << 20},
		"data in the third chunk": {"block_size=1M", 9 << 30, 8 << 30},
	} {
		t.Run(name, func(t *testing.T) {
			raw, path := filepath.Join(t.TempDir(), "raw"), filepath.Join(t.TempDir(), "a.vhdx")
			qemuImg(t, "create", "-f", "vhdx", "-o", c.options, path, fmt.Sprint(c.size))
			if err := os.WriteFile(raw, bytes.Repeat([]byte("belljar!"), 1<<17), 0o600); err != nil {
				t.Fatal(err)
			}
			for _, at := range []int64{0, c.lastAt} {
				qemuImg(t, "convert", "-n", "-f", "raw", "--target-image-opts", raw,
					fmt.Sprintf("driver=raw,offset=%d,size=1M,file.driver=vhdx,file.file.filename=%s", at, path))
			}
			whole, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := ReadVHDX(path); err != nil || got.Bytes != c.size {
				t.Fatalf("whole: %+v, %v", got, err)
			}
			end := bytes.LastIndex(whole, []byte("!")) + 1
			for _, length := range []int{end - 1, end - 1<<20, 9_500_000} {
				if got, err := parseVHDX(bytes.NewReader(whole[:length])); !errors.Is(err, ErrNotVHDX) {
					t.Errorf("%d of %d bytes: %+v, %v", length, len(whole), got, err)
				}
			}
		})
	}
}

// FuzzVHDX writes over a part of a real file, and cuts it short.
func FuzzVHDX(f *testing.F) {
	good := vhdxBytes(f)
	metadata := uint32(bytes.Index(good, []byte("metadata")))
	for _, at := range []uint32{0, regionTableAt + 8, metadata + 10, metadata + 48, metadata + section, 2 << 20} {
		f.Add(at, bytes.Repeat([]byte{0xfe}, 24), uint32(0))
		f.Add(at, []byte{}, uint32(len(good))-at)
	}
	f.Fuzz(func(t *testing.T, at uint32, patch []byte, cut uint32) {
		data := bytes.Clone(good)
		copy(data[int(at)%len(data):], patch)
		got, err := parseVHDX(bytes.NewReader(data[:len(data)-int(cut)%len(data)]))
		if err != nil && !errors.Is(err, ErrNotVHDX) || (err == nil) != (got.Bytes > 0) {
			t.Errorf("%+v, %v", got, err)
		}
	})
}

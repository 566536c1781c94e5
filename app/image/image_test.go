package image

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cavaliergopher/cpio"
	"github.com/klauspost/compress/zstd"

	"belljar/app/fault"
	"belljar/guest/wire"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bzImage(elf string) []byte {
	encoder, _ := zstd.NewWriter(nil)
	payload := append(encoder.EncodeAll([]byte(elf), nil), 0, 0, 0, 0)
	kernel := make([]byte, 1024)
	kernel[setupSectorsAt] = 1
	copy(kernel[headerMagicAt:], "HdrS")
	binary.LittleEndian.PutUint32(kernel[payloadLengthAt:], uint32(len(payload)))
	return slices.Concat(kernel, payload)
}

func tree(t *testing.T) io.Reader {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for name, content := range map[string][]byte{"./boot/belljar/kernel": bzImage("ELF"), "./boot/belljar/modules/qemu/10-a.ko": {1}, "./su": {2}} {
		check(t, w.WriteHeader(&tar.Header{
			Name: name, Mode: 0o6755, Size: int64(len(content)), PAXRecords: map[string]string{"SCHILY.xattr.security.capability": "all"},
		}))
		_, _ = w.Write(content)
	}
	check(t, w.Close())
	return &packed
}

func TestNothingInAnImageRaisesPrivilege(t *testing.T) {
	var out bytes.Buffer
	check(t, split(tar.NewReader(tree(t)), tar.NewWriter(&out), new(bootFiles)))
	in := tar.NewReader(&out)
	h, err := in.Next()
	check(t, err)
	if _, err := in.Next(); h.Name != "./su" || h.Mode != 0o755 || len(h.PAXRecords) > 0 || !errors.Is(err, io.EOF) {
		t.Errorf("got %+v, then %v", h, err)
	}
}

// stored converts a small tree, and moves it into a new store.
func stored(t *testing.T) (*Store, *Image) {
	store := NewStore(t.TempDir())
	img := &Image{Version: formatVersion, Name: "linux", dir: filepath.Join(store.dir, "building")}
	check(t, errors.Join(os.Mkdir(img.dir, 0o700), convert(tree(t), img.dir), img.seal(t.Context())))
	check(t, os.Rename(img.dir, store.folder(img.Digest)))
	img, err := store.Get(img.Digest)
	check(t, err)
	return store, img
}

func TestTheInitramfsHoldsModulesAgentAndSecret(t *testing.T) {
	_, img := stored(t)
	if elf, _ := os.ReadFile(img.KernelELF()); string(elf) != "ELF" {
		t.Errorf("the unpacked kernel is %q", elf)
	}
	path := filepath.Join(t.TempDir(), "initramfs")
	check(t, img.WriteInitramfs(path, img.Kernel(), wire.Boot{Secret: []byte("s")}))
	data, err := os.ReadFile(path)
	check(t, err)
	var names []string
	for _, archive := range [][]byte{data, data[img.Sizes[modulesFile]:]} {
		in := cpio.NewReader(bytes.NewReader(archive))
		for h, err := in.Next(); err == nil; h, err = in.Next() {
			if names = append(names, h.Name); h.Mode.Perm()&0o077 != 0 {
				t.Errorf("%s has the mode %v", h.Name, h.Mode)
			}
		}
	}
	if want := []string{"modules/qemu/10-a.ko", "init", "boot.json"}; !slices.Equal(names, want) {
		t.Errorf("it holds %q", names)
	}
}

func TestTheManifestOfVersion1Opens(t *testing.T) {
	store, digest := NewStore(t.TempDir()), "sha256:"+strings.Repeat("ab", 32)
	manifest := `{"version":1,"name":"linux","digest":"` + digest + `","os":"linux","arch":"amd64","recipe":"r",
		"created":"2026-12-25T12:00:00Z","sizes":{"kernel":1,"modules.cpio":2,"root.ext4":3}}`
	write := func(name, content string) {
		check(t, os.WriteFile(filepath.Join(store.folder(digest), name), []byte(content), 0o600))
	}
	check(t, os.Mkdir(store.folder(digest), 0o700))
	for name, content := range map[string]string{"image.json": manifest, "kernel": "k", "modules.cpio": "mm", "root.ext4": "rrr"} {
		write(name, content)
	}
	if img, err := store.Get(digest); err != nil || img.Bytes() != 6 || img.Recipe != "r" || img.Created.Day() != 25 || img.KernelELF() != "" {
		t.Errorf("%+v, %v", img, err)
	}

	write("root.ext4", "r")
	if list, _ := store.List(); len(list) > 0 {
		t.Error("half an image is listed")
	}
	write("image.json", strings.Replace(manifest, `"version":1`, `"version":2`, 1))
	if _, err := store.Get(digest); !fault.Is(err, fault.Unsupported) {
		t.Errorf("a newer image: %v", err)
	}
	if _, err := store.Get("sha256:../../x"); !fault.Is(err, fault.Invalid) {
		t.Errorf("a path for a digest: %v", err)
	}
}

func TestWithoutTheBuilderNothingIsListed(t *testing.T) {
	t.Setenv("PATH", "")
	store := NewStore(t.TempDir())
	_, err := store.Ensure(t.Context(), "linux", nil)
	if list, _ := store.List(); err == nil || fault.From(err).Code == fault.Internal || fault.From(err).Hint == "" || len(list) > 0 {
		t.Errorf("%v, and %d images", err, len(list))
	}
}

func FuzzUnpackKernel(f *testing.F) {
	f.Add(bzImage("ELF"))
	f.Fuzz(func(t *testing.T, kernel []byte) {
		if elf := unpackKernel(kernel); elf != nil && !bytes.Contains(kernel, []byte("HdrS")) {
			t.Error("it unpacked what is no bzImage")
		}
	})
}

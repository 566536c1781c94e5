package image

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"belljar/app/client"
)

// vhdx makes a disk whose second sector starts with the text.
func vhdx(t *testing.T, text string) string {
	t.Helper()
	dir, data := t.TempDir(), make([]byte, 1<<20)
	raw, path := filepath.Join(dir, "raw"), filepath.Join(dir, "Zoë's disk.VHDX")
	copy(data[512:], text)
	if err := os.WriteFile(raw, data, 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("qemu-img", "convert", "-O", "vhdx", "-o", "block_size=1M,log_size=1M", raw, path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return path
}

func TestAnImportIsACopyThatANameLeadsTo(t *testing.T) {
	store, first, second := NewStore(t.TempDir()), vhdx(t, "EFI PART 1"), vhdx(t, "EFI PART 2")
	for _, path := range []string{first, second, first} {
		before, _ := os.Stat(path)
		img, err := store.Import(t.Context(), " Office ", path, func(client.Progress) {})
		if err != nil {
			t.Fatal(err)
		}
		if found, err := store.Ensure(t.Context(), "office", nil); err != nil || found.Digest != img.Digest || found.OS != "windows" {
			t.Fatalf("%+v, %v", found, err)
		}
		original, _ := os.ReadFile(path)
		copied, _ := os.ReadFile(img.Disk())
		if after, _ := os.Stat(path); !bytes.Equal(original, copied) || !after.ModTime().Equal(before.ModTime()) || after.Mode() != before.Mode() {
			t.Error("the copy differs, or the original was touched")
		}
		if out, err := exec.Command("qemu-img", "check", "-f", "vhdx", img.Disk()).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	}
	for _, c := range []struct{ name, path, want string }{
		{"windows", first, "cannot be named"},
		{"Linux", first, "cannot be named"},
		{"../a", first, "cannot be named"},
		{"other", first, "already, as office"},
		{"other", vhdx(t, "no table"), "generation-2"},
		{"other", filepath.Join(filepath.Dir(first), "raw"), "not a whole VHDX"},
		{"other", filepath.Dir(first), "not a file"},
		{"other", first + "x", "no such file"},
	} {
		if _, err := store.Import(t.Context(), c.name, c.path, func(client.Progress) {}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if entries, _ := os.ReadDir(store.Dir()); len(entries) != 3 {
		t.Errorf("want two images and the lock: %v", entries)
	}
}

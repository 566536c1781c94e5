package image

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belljar/app/fault"
	"belljar/guest/wire"
)

func TestOnlyAPlainArm64KernelIsBooted(t *testing.T) {
	padding := strings.Repeat("\x00", 0x30)
	for kernel, plain := range map[string]bool{
		"MZ@\xfa\x00\x00\x00\x00" + padding + "ARMd":    true,
		"MZ\x00\x00zimg" + padding + "\xcd\x23\x82\x81": false,
		"\x1f\x8b": false,
	} {
		img := &Image{Arch: "arm64", dir: t.TempDir()}
		if err := errors.Join(os.WriteFile(img.Kernel(), []byte(kernel), 0o600), os.WriteFile(filepath.Join(img.dir, modulesFile), nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		err := img.WriteInitramfs(filepath.Join(img.dir, "initramfs"), img.Kernel(), wire.Boot{})
		if (err == nil) != plain || !plain && !fault.Is(err, fault.Unsupported) {
			t.Errorf("%q: %v", kernel, err)
		}
	}
}

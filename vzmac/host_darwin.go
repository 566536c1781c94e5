package vzmac

import (
	"context"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Mac is the Host that this program runs on.
type Mac struct{ signature signature }

// Facts asks the kernel, and looks at the helper.
func (m *Mac) Facts(ctx context.Context) Facts {
	text := func(name string) string {
		value, _ := unix.Sysctl(name) // A check fails for want of it.
		return value
	}
	on := func(name string) bool {
		value, err := unix.SysctlUint32(name)
		return err == nil && value == 1
	}
	f := Facts{
		Version: text("kern.osproductversion"), Build: text("kern.osversion"), Chip: text("machdep.cpu.brand_string"),
		Arch: runtime.GOARCH, Translated: on("sysctl.proc_translated"), Hypervisor: on("kern.hv_support"),
	}
	if self, err := os.Executable(); err == nil {
		f.Helper = findHelper(self)
	}
	if f.Helper != "" {
		f.Unentitled = m.signature.check(ctx, "/usr/bin/codesign", f.Helper)
	}
	return f
}

// FreeBytes leaves out what macOS could purge.
func (*Mac) FreeBytes(dir string) (int64, error) {
	var volume unix.Statfs_t
	err := unix.Statfs(dir, &volume)
	return int64(volume.Bavail) * int64(volume.Bsize), err
}

package rig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/cavaliergopher/cpio"
	"github.com/ulikunitz/xz"

	"belljar/guest/wire"
)

// VsockBridge is what a stand-in appends to an initramfs, to boot with
// rdinit=/bridge: that program, and for one platform the given drivers from the
// root disk, followed by vsock's loopback transport.
func VsockBridge(t testing.TB, root, platform string, drivers ...string) []byte {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	output := func(cmd *exec.Cmd) []byte {
		out, err := cmd.Output()
		must(err)
		return out
	}
	debugfs := func(request string) []byte { return output(exec.Command("/sbin/debugfs", "-R", request, root)) }
	var archive bytes.Buffer
	w := cpio.NewWriter(&archive)
	add := func(name string, data []byte, err error) {
		must(errors.Join(err, w.WriteHeader(&cpio.Header{Name: name, Mode: cpio.TypeReg | 0o700, Size: int64(len(data))})))
		_, err = w.Write(data)
		must(err)
	}

	program := filepath.Join(t.TempDir(), "bridge")
	compile := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, "belljar/e2e/rig/bridge")
	compile.Env, compile.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	output(compile)
	data, err := os.ReadFile(program)
	add("bridge", data, err)

	release := regexp.MustCompile(`\S+-cloud-\S+`).Find(debugfs("ls /usr/lib/modules"))
	for i, driver := range append(drivers, "net/vmw_vsock/vsock_loopback") {
		packed, err := xz.NewReader(bytes.NewReader(debugfs(fmt.Sprintf("cat /usr/lib/modules/%s/kernel/%s.ko.xz", release, driver))))
		must(err)
		data, err := io.ReadAll(packed)
		add(fmt.Sprintf("%s/%s/9%d-%s.ko", wire.ModuleDir, platform, i, path.Base(driver)), data, err)
	}
	must(w.Close())
	return archive.Bytes()
}

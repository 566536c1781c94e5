package boot

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"belljar/guest/account"
)

var (
	tmpMount = mount{"tmp", "/tmp", "tmpfs", inert, "mode=1777,size=25%"}
	runMount = mount{"run", "/run", "tmpfs", inert, "mode=755,size=16m"}
)

var systemMounts = []mount{
	{"devpts", "/dev/pts", "devpts", unix.MS_NOSUID | unix.MS_NOEXEC, "gid=5,mode=620"},
	{"shm", "/dev/shm", "tmpfs", inert, "mode=1777"},
	{"runtime", account.RuntimeDir, "tmpfs", inert, "mode=700,uid=1000,gid=1000,size=64m"},
	{"cgroup", "/sys/fs/cgroup", "cgroup2", inert, "nsdelegate"},
}

// sysctls keep the parts of the kernel that a desktop does not need away from the user.
var sysctls = map[string]string{
	"kernel/hostname":                     "belljar",
	"kernel/modprobe":                     "\n", // Nothing loads a module by asking for what it does.
	"kernel/io_uring_disabled":            "1",
	"kernel/kptr_restrict":                "2",
	"vm/compaction_proactiveness":         "0", // Its look twice a second is much of an idle guest's work.
	"net/ipv4/ip_unprivileged_port_start": "0", // Servers that expect to be root listen on ports such as 80.
	"net/core/rmem_max":                   "4194304",
	"fs/protected_hardlinks":              "1",
	"fs/protected_symlinks":               "1",
}

var deviceLinks = map[string]string{
	"/dev/fd":     "/proc/self/fd",
	"/dev/stdin":  "/proc/self/fd/0",
	"/dev/stdout": "/proc/self/fd/1",
	"/dev/stderr": "/proc/self/fd/2",
}

// prepareSystem does the little that an init system would.
func prepareSystem(headless bool) error {
	if err := errors.Join(mountVolatile(tmpMount, headless), mountVolatile(runMount, headless), mountAll(systemMounts)); err != nil {
		return err
	}
	errs := []error{raiseLoopback(), os.MkdirAll("/tmp/.X11-unix", 0o700), unix.Chmod("/tmp/.X11-unix", 0o1777)}
	for name, value := range sysctls {
		errs = append(errs, os.WriteFile("/proc/sys/"+name, []byte(value), 0))
	}
	for link, target := range deviceLinks {
		errs = append(errs, os.Symlink(target, link))
	}
	return errors.Join(errs...)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

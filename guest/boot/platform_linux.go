package boot

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"belljar/guest/wire"
)

const deviceTimeout = 30 * time.Second

// Platform is where one kind of hypervisor puts the disks and the stream.
type Platform struct {
	// Disk returns the device of the disk called "root" or "scratch", or named by wire.ExtraDisk.
	Disk func(role string) (string, error)
	// Accept waits for the host, and returns a stream on which a blocked read
	// or write ends when it is closed.
	Accept func() (io.ReadWriteCloser, error)
	// listen, if set, makes a file in process 1 that the agent gets as listenerFD.
	listen func() (*os.File, error)
}

var platforms = map[string]Platform{
	"qemu":   {Disk: findVirtioDisk, Accept: acceptSerial},
	"vz":     {Disk: findVirtioDisk, Accept: acceptLatest(acceptVsock), listen: listenVsock},
	"hyperv": {Disk: findSCSIDisk, Accept: acceptVsock, listen: listenVsock},
}

// AgentPlatform returns the platform that the back end named. The agent calls
// it before it starts any program, which must not inherit the listener.
func AgentPlatform(name string) (Platform, error) {
	p, err := findPlatform(name)
	if p.listen != nil {
		unix.CloseOnExec(listenerFD)
	}
	return p, err
}

func findPlatform(name string) (Platform, error) {
	p, ok := platforms[name]
	if !ok {
		return p, fmt.Errorf("unknown platform %q", name)
	}
	return p, nil
}

func findVirtioDisk(role string) (string, error) { return findDevice("/sys/block/vd*/serial", role) }

// findDevice waits for the device whose attribute, among those that pattern
// matches, has the given value.
func findDevice(pattern, value string) (string, error) {
	for deadline := time.Now().Add(deviceTimeout); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		attributes, _ := filepath.Glob(pattern)
		for _, attribute := range attributes {
			if got, _ := os.ReadFile(attribute); strings.TrimSpace(string(got)) == value {
				return "/dev/" + filepath.Base(filepath.Dir(attribute)), nil
			}
		}
	}
	return "", fmt.Errorf("no device called %q appeared", value)
}

// acceptSerial opens the virtio-serial port, which only root may do, and only
// one process at a time. It reads as ended while the host is not connected.
func acceptSerial() (io.ReadWriteCloser, error) {
	device, err := findDevice("/sys/class/virtio-ports/*/name", "belljar")
	if err != nil {
		return nil, err
	}
	return os.OpenFile(device, os.O_RDWR|unix.O_NONBLOCK, 0)
}

func loadModules(group string) error {
	modules, _ := filepath.Glob(filepath.Join("/", wire.ModuleDir, group, "*.ko"))
	for _, path := range modules {
		image, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := unix.InitModule(image, ""); err != nil && !errors.Is(err, unix.EEXIST) {
			return fmt.Errorf("loading %s: %w", path, err)
		}
	}
	return nil
}

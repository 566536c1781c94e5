// Command bridge runs first in a guest of the stand-ins for Hyper-V and for
// Apple's framework. QEMU has no vsock without the host's kernel, so it joins a
// virtio-serial port to the agent's own listener, through the loopback transport.
package main

import (
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"belljar/guest/wire"
)

// devices outlasts the switch to the real root, which moves /dev away.
const devices = "/bridge-dev"

func main() {
	if os.Getpid() == 1 {
		log.Fatal(handOver())
	}
	for ; ; time.Sleep(10 * time.Millisecond) {
		if ports, _ := filepath.Glob(devices + "/vport*p1"); len(ports) > 0 {
			_ = carry(ports[0])
		}
	}
}

// handOver takes away the drivers that load only on Hyper-V, and runs the real init.
func handOver() error {
	drivers, _ := filepath.Glob("/" + wire.ModuleDir + "/hyperv/*-hv_*.ko")
	errs := []error{os.Mkdir(devices, 0o700), unix.Mount("dev", devices, "devtmpfs", 0, "")}
	for _, driver := range drivers {
		errs = append(errs, os.Remove(driver))
	}
	_, err := os.StartProcess(os.Args[0], os.Args[:1], &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}
	return unix.Exec("/init", []string{"/init"}, nil)
}

// carry serves one connection of the host. The port reads as ended while there is none.
func carry(device string) error {
	port, err := os.OpenFile(device, os.O_RDWR|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer port.Close()
	first := make([]byte, 1)
	if _, err := port.Read(first); err != nil {
		return err
	}
	fd, err := unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	err = errors.Join(unix.Connect(fd, &unix.SockaddrVM{CID: unix.VMADDR_CID_LOCAL, Port: wire.SocketPort}), unix.SetNonblock(fd, true))
	agent := os.NewFile(uintptr(fd), "agent")
	// A guest of Apple's framework may not learn that a connection has gone.
	if os.Getenv("BRIDGE_NEVER_CLOSES") == "" || err != nil {
		defer agent.Close()
	}
	if err == nil {
		_, err = agent.Write(first)
	}
	if err != nil {
		return err
	}
	ended := make(chan error, 2)
	for from, to := range map[*os.File]*os.File{port: agent, agent: port} {
		go func() {
			_, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
			ended <- err
		}()
	}
	return <-ended
}

package bench

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/godbus/dbus/v5"
)

// openDesktop returns the variables that lead to a desktop with a tray: the user's, or else one that nobody sees.
func openDesktop(ctx context.Context) (env []string, closeAll func(), err error) {
	if os.Getenv("DISPLAY") != "" {
		return nil, func() {}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		if err != nil {
			cancel()
		}
	}()
	display, err := serve(ctx, "Xvfb", "-displayfd", "1", "-nolisten", "tcp")
	if err != nil {
		return nil, nil, err
	}
	address, err := serve(ctx, "dbus-daemon", "--session", "--nofork", "--print-address")
	if err != nil {
		return nil, nil, err
	}
	// Without a panel on the bus, the tray would open its window.
	bus, err := dbus.Connect(address, dbus.WithContext(ctx))
	if err == nil {
		_, err = bus.RequestName("org.kde.StatusNotifierWatcher", 0)
	}
	return []string{"DISPLAY=:" + display, "DBUS_SESSION_BUS_ADDRESS=" + address}, cancel, err
}

// serve runs a server until ctx ends, and returns the first line that it prints.
func serve(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	go func() { _ = cmd.Wait() }()
	if err != nil {
		return "", fmt.Errorf("%s did not start: %w", program, err)
	}
	return strings.TrimSpace(line), nil
}

package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"belljar/guest/account"
	"belljar/guest/agent"
	"belljar/guest/macos"
	"belljar/guest/wire"
)

// sealed keeps a new descriptor from any command that is being started.
func sealed(open func() (int, error)) (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := open()
	if err != nil {
		return 0, err
	}
	unix.CloseOnExec(fd)
	return fd, unix.SetNonblock(fd, true)
}

// listenToHost waits for the driver, which may load after launchd has started the agent.
func listenToHost() (int, error) {
	for ; ; time.Sleep(retryPause) {
		fd, err := sealed(func() (int, error) { return unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM, 0) })
		if err == nil {
			if err = unix.Bind(fd, &unix.SockaddrVM{CID: unix.VMADDR_CID_ANY, Port: wire.SocketPort}); err == nil {
				return fd, unix.Listen(fd, 1)
			}
			_ = unix.Close(fd)
		}
		if !errors.Is(err, unix.ENODEV) {
			return 0, fmt.Errorf("listening for the host: %w", err)
		}
	}
}

// acceptHost fails for any peer but the host.
func acceptHost(listener int) (*os.File, error) {
	// Waiting inside accept would keep every command from starting.
	if _, err := unix.Poll([]unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}, -1); err != nil {
		return nil, err
	}
	var peer unix.Sockaddr
	fd, err := sealed(func() (fd int, err error) {
		fd, peer, err = unix.Accept(listener)
		return fd, err
	})
	if err != nil {
		return nil, err
	}
	if from, ok := peer.(*unix.SockaddrVM); !ok || from.CID != unix.VMADDR_CID_HOST {
		return nil, errors.Join(fmt.Errorf("%v is not the host", peer), unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "stream"), nil
}

// serveHost goes on accepting, as the host dials again after a restore.
func serveHost(server *agent.Server, listener int) error {
	for {
		stream, err := acceptHost(listener)
		switch {
		case errors.Is(err, unix.EBADF):
			return err
		case err != nil:
			log.Print(err)
			time.Sleep(retryPause)
		default:
			go func() { _ = server.ServeIntroduced(stream) }() // The host dials again.
		}
	}
}

// listenToDesktop makes a socket that only the user can reach.
func listenToDesktop(daemon *macos.Daemon) error {
	listener, err := net.Listen("unix", wire.MacSocket)
	if err != nil {
		return err
	}
	if err := errors.Join(os.Chmod(wire.MacSocket, 0o600), os.Chown(wire.MacSocket, account.UID, account.GID)); err != nil {
		return err
	}
	go func() {
		// One at a time, so that the user cannot use up the daemon's descriptors.
		for ; ; time.Sleep(retryPause) {
			if conn, err := listener.Accept(); err == nil {
				daemon.Adopt(conn)
			}
		}
	}()
	return nil
}

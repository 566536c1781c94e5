package sound

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"belljar/guest/account"
	"belljar/guest/agent"
	"belljar/guest/files"
	"belljar/guest/process"
	"belljar/guest/wire"
)

const (
	program = "/usr/bin/pulseaudio"
	// socketPath is where PulseAudio's clients look by themselves.
	socketPath = account.RuntimeDir + "/pulse/native"
	// pipePath is in root's folder, so the user cannot put another file in its place.
	pipePath   = "/run/belljar-sound"
	restartGap = time.Second
)

// Handle adds the call for sound to a server, if the image has a sound server.
func Handle(server *agent.Server) {
	if _, err := os.Stat(program); err != nil {
		return
	}
	socket, err := listen()
	pipe, pipeErr := openPipe()
	if err := errors.Join(err, pipeErr); err != nil {
		log.Printf("there is no sound: %v", err)
		return
	}
	var all listeners
	go func() { log.Printf("sound ended: %v", all.pump(pipe)) }()
	go func() {
		for {
			if err := runWhenCalled(socket); err != nil {
				log.Printf("the sound server: %v", err)
				time.Sleep(restartGap)
			}
		}
	}()
	agent.Stream(server, wire.OpSound, func(c *agent.Call, _ struct{}) error {
		return all.serve(c.Context(), c, func() error { return c.Answer(nil) })
	})
}

func listen() (socket *os.File, err error) {
	err = files.AsUser(func() error {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		socket = os.NewFile(uintptr(fd), socketPath)
		return errors.Join(os.MkdirAll(filepath.Dir(socketPath), 0o700), unix.Bind(fd, &unix.SockaddrUnix{Name: socketPath}), unix.Listen(fd, 16))
	})
	return socket, err
}

// openPipe also opens it for writing, so that it does not end with the sound server.
func openPipe() (*os.File, error) {
	if err := errors.Join(unix.Mkfifo(pipePath, 0o600), os.Chown(pipePath, account.UID, account.GID)); err != nil {
		return nil, err
	}
	return os.OpenFile(pipePath, os.O_RDWR, 0)
}

// runWhenCalled waits for a client, and hands the socket to PulseAudio as systemd
// would. That ends by itself a minute after its last client has gone.
func runWhenCalled(socket *os.File) error {
	if _, err := unix.Poll([]unix.PollFd{{Fd: int32(socket.Fd()), Events: unix.POLLIN}}, -1); errors.Is(err, unix.EINTR) {
		return nil
	} else if err != nil {
		return err
	}
	cmd, err := process.Service("/bin/sh", "-c", `LISTEN_FDS=1 LISTEN_PID=$$ exec "$@"`, "sh",
		program, "-n", "--exit-idle-time=60", "--use-pid-file=no", "--realtime=no", "--high-priority=no", "--disable-shm",
		"--resample-method=speex-fixed-1",
		"-L", fmt.Sprintf("module-pipe-sink file=%s format=s16le rate=%d channels=2 use_system_clock_for_timing=yes "+
			"sink_name=viewer sink_properties=device.description=Viewer", pipePath, wire.SoundRate),
		"-L", "module-suspend-on-idle timeout=1",
		"-L", "module-native-protocol-unix auth-cookie-enabled=no socket="+socketPath)
	if err != nil {
		return err
	}
	cmd.ExtraFiles = []*os.File{socket}
	if err := process.Desktop.Start(cmd); err != nil {
		return err
	}
	return cmd.Wait()
}

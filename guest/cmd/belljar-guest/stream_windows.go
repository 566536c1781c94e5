package main

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/Microsoft/go-winio"

	"belljar/guest/mailbox"
	"belljar/guest/wire"
)

// maxLog caps the log, which in Windows Sandbox is on the host's disk.
const maxLog = 1 << 20

// logTo is needed because the agent has no console, which would be in every screenshot.
func logTo(path string) {
	if f, err := os.Create(path); err == nil {
		log.SetOutput(&capped{f, maxLog})
		_ = debug.SetCrashOutput(f, debug.CrashOptions{})
	}
}

// capped drops what does not fit.
type capped struct {
	io.Writer
	room int
}

func (c *capped) Write(p []byte) (int, error) {
	if c.room -= len(p); c.room < 0 {
		return len(p), nil
	}
	return c.Writer.Write(p)
}

// serveMailbox serves Windows Sandbox, and powers it off when that ends.
func serveMailbox(dir string) {
	logTo(filepath.Join(dir, mailbox.Out, mailbox.Log))
	bootFile := filepath.Join(dir, mailbox.In, mailbox.Boot)
	var boot wire.Boot
	data, err := os.ReadFile(bootFile)
	if err == nil {
		err = json.Unmarshal(data, &boot)
	}
	if err != nil {
		log.Fatal(err) // Nothing shows that this is a sandbox, so the power stays on.
	}
	leave := func() {
		_ = os.WriteFile(filepath.Join(dir, mailbox.Out, mailbox.Goodbye), nil, 0o644) // The host sees the window go, too.
		powerOff()
	}
	go func() {
		for range time.Tick(time.Second) {
			if _, err := os.Stat(bootFile); errors.Is(err, fs.ErrNotExist) {
				powerOff()
				return
			}
		}
	}()
	server, err := newServer(leave)
	if err == nil {
		err = server.Serve(mailbox.Guest(dir).Accept, boot.Secret)
	}
	log.Print(err)
	leave()
}

// serveHyperV serves a machine that boots from a user's own disk. Only the host
// can reach the socket, and it sends a wire.Boot as the first line of each stream.
func serveHyperV() {
	logTo(filepath.Join(os.TempDir(), "belljar-guest.log"))
	server, err := newServer(powerOff)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := winio.ListenHvsock(&winio.HvsockAddr{VMID: winio.HvsockGUIDParent(), ServiceID: winio.VsockServiceID(wire.SocketPort)})
	if err != nil {
		log.Fatal(err)
	}
	for {
		conn, err := listener.Accept()
		if err == nil {
			err = server.ServeIntroduced(conn)
		}
		if err != nil {
			log.Print(err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

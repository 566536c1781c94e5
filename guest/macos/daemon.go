package macos

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"belljar/guest/agent"
	"belljar/guest/pause"
	"belljar/guest/wire"
)

const (
	// desktopPatience bounds the daemon's own short questions. The user can halt the desktop role.
	desktopPatience = 10 * time.Second
	maxShortAnswer  = 4096
	// guardedFile can be read only with Full Disk Access. Trying lists the agent in the settings, and never prompts.
	guardedFile = "/Library/Application Support/com.apple.TCC/TCC.db"
)

var errNoDesktop = wire.Errorf(wire.NotReady, "The sandbox's desktop is not available: macOS has not logged its user in.")

// Daemon is the role that is root's.
type Daemon struct {
	Run Runner
	// Root is the top of the file system.
	Root string

	desktop     atomic.Pointer[yamux.Session]
	gateRefusal atomic.Value // a string
}

// Handle adds the calls of set-up, and those that go to the desktop, to a server.
func (d *Daemon) Handle(server *agent.Server) {
	for _, op := range []wire.Op{
		wire.OpScreen, wire.OpInput, wire.OpWindows, wire.OpWindow, wire.OpClipboard, wire.OpSetClipboard, wire.OpOpen, wire.OpMacAsk,
	} {
		agent.Forward(server, op, d.openCall)
	}
	agent.Command(server, wire.OpReady, d.await)
	agent.Query(server, wire.OpMacStatus, d.status)
	agent.Command(server, wire.OpMacProvision, d.provision)
	server.Disconnected = func() {
		// Without a desktop, nothing is held down.
		go func() {
			_ = d.askBriefly(context.Background(), wire.OpInput, []wire.Input{{Kind: wire.InputRelease}}, nil)
		}()
	}
}

// Adopt takes a connection from the desktop role, and returns when that has ended.
// Any program of the user's can make one, so the daemon serves nothing on it, and
// a newcomer cannot displace the one that is there.
func (d *Daemon) Adopt(conn io.ReadWriteCloser) {
	defer conn.Close()
	session, err := wire.Multiplex(conn, true)
	if err != nil {
		return
	}
	defer session.Close()
	if d.desktop.CompareAndSwap(nil, session) {
		defer d.desktop.Store(nil)
		_, _ = session.Accept() // A call from that side ends the session, as an error does.
	}
}

func (d *Daemon) openCall() (net.Conn, error) {
	if session := d.desktop.Load(); session != nil {
		if call, err := session.Open(); err == nil {
			return call, nil
		}
	}
	return nil, errNoDesktop
}

func (d *Daemon) ask(ctx context.Context, op wire.Op, args, result any) error {
	call, err := d.openCall()
	if err != nil {
		return err
	}
	defer call.Close()
	defer context.AfterFunc(ctx, func() { _ = call.SetDeadline(time.Unix(1, 0)) })()
	if err = wire.WriteRequest(call, op, args); err == nil {
		err = wire.ReadResponse(call, maxShortAnswer, result)
	}
	if _, answered := errors.AsType[*wire.Error](err); err != nil && !answered {
		return errNoDesktop
	}
	return err
}

func (d *Daemon) askBriefly(ctx context.Context, op wire.Op, args, result any) error {
	ctx, cancel := context.WithTimeout(ctx, desktopPatience)
	defer cancel()
	return d.ask(ctx, op, args, result)
}

// await outlasts the login, and a restart of the desktop role.
func (d *Daemon) await(ctx context.Context, stage wire.Stage) error {
	for {
		if err := d.ask(ctx, wire.OpReady, stage, nil); !errors.Is(err, errNoDesktop) || pause.For(ctx, pollPause) != nil {
			return err
		}
	}
}

func (d *Daemon) status(ctx context.Context, _ struct{}) (status wire.MacStatus, err error) {
	if err := d.askBriefly(ctx, wire.OpMacStatus, nil, &status); err != nil && !errors.Is(err, errNoDesktop) {
		return status, err
	}
	_, err = d.Run(ctx, "", "/usr/bin/head", "-c", "1", guardedFile)
	status.FilesRefused = err != nil && strings.Contains(err.Error(), "Operation not permitted")
	status.GateRefusal, _ = d.gateRefusal.Load().(string)
	status.OSVersion, err = d.Run(ctx, "", swVers, "-productVersion")
	return status, err
}

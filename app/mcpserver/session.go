package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"belljar/app/client"
	"belljar/app/settings"
)

// session is all that is kept for one MCP client.
type session struct {
	Options
	life context.Context
	end  context.CancelFunc

	// making is full while own is being read to be replaced, so that calls which
	// come together share one sandbox.
	making chan struct{}
	own    atomic.Pointer[ownSandbox]

	mu      sync.Mutex
	jobs    []*job
	lastJob int
	// blockedSeen is how far each sandbox's blocked hosts have been told.
	blockedSeen map[string]int64
}

// ownSandbox is the one that a session made.
type ownSandbox struct {
	id     string
	daemon *client.Client
	// release ends its lease, and so has the daemon delete it.
	release context.CancelFunc
}

func newSession(ctx context.Context, options Options) *session {
	s := &session{Options: options, making: make(chan struct{}, 1), blockedSeen: map[string]int64{}}
	s.life, s.end = context.WithCancel(ctx)
	return s
}

// partingTime is less than clients wait before they kill a server.
const partingTime = 1500 * time.Millisecond

// close ends the session. The lease alone would delete its sandbox; this waits a
// moment for that, so that it is usually gone when the client looks.
func (s *session) close() {
	s.end()
	if own := s.own.Swap(nil); own != nil {
		ctx, cancel := context.WithTimeout(context.Background(), partingTime)
		defer cancel()
		_ = own.daemon.Delete(ctx, own.id)
		own.daemon.Close()
	}
}

// call is one tool call's hold on a sandbox that is ready.
type call struct {
	*client.Client
	sandbox *client.Sandbox
	config  *settings.Config
	// news is what happened to the sandbox on the way to ready.
	news string
	// perishable is set by work whose result is about a screen or files, which change.
	perishable bool
	// progress says what the call is waiting for, if it takes long.
	progress atomic.Pointer[func() string]
}

func (c *call) meanwhile(progress func() string) { c.progress.Store(&progress) }

// prepare returns the named sandbox, or else the session's own, once it is ready.
func (s *session) prepare(ctx context.Context, ref string) (*call, error) {
	c := &call{config: s.Config()}
	var err error
	if c.Client, err = s.Connect(ctx); err != nil {
		return nil, stillStarting(ctx, err, daemonStarting)
	}
	if ref = strings.TrimSpace(ref); ref == "" {
		c.sandbox, err = s.ownSandbox(ctx, c.Client)
	} else {
		c.sandbox, err = c.Get(ctx, ref)
	}
	if err == nil {
		err = c.wake(ctx)
	}
	if err != nil {
		c.Close()
		return nil, stillStarting(ctx, err, c.step())
	}
	return c, nil
}

var errGone = errors.New("Your sandbox is gone, with its files: its owner deleted it, or Belljar was restarted. " +
	"Nothing was run. Your next call makes a new, empty one.")

func (s *session) ownSandbox(ctx context.Context, daemon *client.Client) (*client.Sandbox, error) {
	select {
	case s.making <- struct{}{}:
		defer func() { <-s.making }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if own := s.own.Load(); own != nil {
		sandbox, err := daemon.Get(ctx, own.id)
		if client.IsCode(err, client.CodeNotFound) {
			own.release()
			s.own.Store(nil)
			return nil, errGone
		}
		return sandbox, err
	}
	held, release := context.WithCancel(s.life)
	defer context.AfterFunc(ctx, release)()
	// A person who walks away from a chat should find its desktop again.
	lease, err := daemon.Lease(held, client.CreateRequest{OnExpire: settings.ExpireSuspend, Labels: map[string]string{"via": "mcp"}})
	if err != nil {
		release()
		return nil, err
	}
	s.own.Store(&ownSandbox{id: lease.Sandbox.ID, daemon: daemon, release: release})
	return &lease.Sandbox, nil
}

func (c *call) wake(ctx context.Context) (err error) {
	was := c.sandbox
	var now *client.Sandbox
	switch {
	case was.Suspended, was.Phase == client.Stopped:
		if !was.Suspended {
			c.news = "The sandbox had stopped, and was started again: its files are kept, but its programs were closed. " + was.StopReason
		}
		now, err = c.Resume(ctx, was.ID)
	case was.Phase != client.Ready:
		now, err = c.WaitReady(ctx, was.ID, func(p client.Progress) { was.Progress = &p })
	default:
		return nil
	}
	if err == nil {
		c.sandbox = now
	}
	return err
}

func (c *call) step() string {
	if c.sandbox == nil || c.sandbox.Progress == nil {
		return "Waking it"
	}
	return fmt.Sprintf("%s, %d%%", c.sandbox.Progress.Step, c.sandbox.Progress.Percent)
}

const daemonStarting = "Starting Belljar"

// stillStarting is err, unless the call's time has run out.
func stillStarting(ctx context.Context, err error, step string) error {
	if ctx.Err() == nil {
		return err
	}
	return fmt.Errorf("The sandbox is still starting (%s). Nothing was run. Make the same call again.", step)
}

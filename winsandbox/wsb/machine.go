package wsb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"belljar/guest/mailbox"
	"belljar/hypervisor"
)

// maxLog is how much of the agent's log is read.
const maxLog = 16 << 10

// machine is a running sandbox.
type machine struct {
	box *mailbox.Box
	// life ends, with an ending as its cause, when the sandbox is to stop.
	life context.Context
	end  context.CancelCauseFunc

	done chan struct{}
	// These are set before done closes.
	exit    hypervisor.Exit
	stopErr error
}

// ending is why a sandbox stops.
type ending struct {
	cause hypervisor.Cause
	error
}

func watch(s *sandbox, box *mailbox.Box, opener <-chan error) *machine {
	m := &machine{box: box, done: make(chan struct{})}
	m.life, m.end = context.WithCancelCause(context.Background())
	// The folders have a goroutine of their own, so that a slow CLI never leaves them unwatched.
	go func() { m.end(m.watchFolders(s.mail(), s.look)) }()
	go func() {
		defer close(m.done)
		defer s.release()
		m.end(m.watchWindow(s, opener))
		why, _ := errors.AsType[ending](context.Cause(m.life))
		if why.cause == hypervisor.Closed && saidGoodbye(s.mail()) {
			why.cause = hypervisor.PoweredOff
		}
		m.exit = hypervisor.Exit{Cause: why.cause, Log: why.Error()}
		// A guest can hold a file so that opening it blocks. Its end lets go.
		logged := make(chan string, 1)
		go func() {
			log := agentLog(s.mail())
			_ = box.Close()
			logged <- log
		}()
		select {
		case log := <-logged:
			m.exit.Log += log
		case <-time.After(time.Second):
		}
		if m.stopErr = s.end(context.Background()); m.stopErr != nil {
			m.exit.Log += "\n" + m.stopErr.Error()
		}
	}()
	return m
}

// watchWindow returns when the sandbox's window is gone, or life has ended.
func (m *machine) watchWindow(s *sandbox, opener <-chan error) error {
	closed := ending{hypervisor.Closed, errors.New("Windows Sandbox has closed")}
	seen := false
	for listed := time.Now(); sleep(m.life, s.look); {
		if s.followProcesses() != nil {
			continue
		}
		open := slices.ContainsFunc(s.Processes, Process.isViewer)
		seen = seen || open
		select {
		case err := <-opener:
			if err != nil && !seen {
				return ending{hypervisor.Crashed, fmt.Errorf("opening Windows Sandbox's window: %w", err)}
			}
		default:
		}
		// Under the CLI a sandbox outlasts its window, but has no screen without it.
		if seen && !open || !s.CLI && len(s.Processes) == 0 {
			return closed
		}
		if s.CLI && time.Since(listed) > s.list {
			if there, err := s.isListed(m.life); err == nil && !there {
				return closed
			}
			listed = time.Now()
		}
	}
	return nil
}

// watchFolders returns when the mailbox says that the sandbox must stop.
func (m *machine) watchFolders(dir string, every time.Duration) error {
	q := quota{dir: dir}
	for sleep(m.life, every) {
		switch err := errors.Join(q.check(), m.box.Err()); {
		case errors.Is(err, mailbox.ErrAbuse):
			return ending{hypervisor.Misbehaved, err}
		case errors.Is(err, errVolumeFull):
			return ending{hypervisor.HostDiskFull, err}
		case err != nil:
			return ending{hypervisor.Crashed, err}
		case saidGoodbye(dir):
			return ending{hypervisor.PoweredOff, errors.New("the agent has ended")}
		}
	}
	return nil
}

func saidGoodbye(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, mailbox.Out, mailbox.Goodbye))
	return err == nil
}

func agentLog(dir string) string {
	f, err := os.OpenInRoot(filepath.Join(dir, mailbox.Out), mailbox.Log)
	if err != nil {
		return ""
	}
	defer f.Close()
	log, _ := io.ReadAll(io.LimitReader(f, maxLog))
	return "\n" + string(log)
}

func (m *machine) Dial(context.Context) (io.ReadWriteCloser, error) { return m.box.Dial() }

func (m *machine) Wait() hypervisor.Exit {
	<-m.done
	return m.exit
}

func (m *machine) Stop(ctx context.Context) error {
	m.end(ending{hypervisor.Stopped, errors.New("it was stopped")})
	select {
	case <-m.done:
		return m.stopErr
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

package wsb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"belljar/guest/mailbox"
	"belljar/hypervisor"
)

// alreadyRunning is the HRESULT of a start while there is a sandbox.
const alreadyRunning = "800401F6"

// sandbox starts and stops one Windows Sandbox. One goroutine uses it at a time.
type sandbox struct {
	*Backend
	record
	dir string
}

// mail is the folder of this boot's mailbox. Windows may keep an earlier one
// open for minutes, so each has its own.
func (s *sandbox) mail() string { return filepath.Join(s.dir, "wsb-"+s.ID.String()) }

func (s *sandbox) start(ctx context.Context, found Installation, spec hypervisor.Spec) (_ *machine, err error) {
	if err := s.checkNoneRuns(ctx); err != nil {
		return nil, err
	}
	s.ID = uuid.New()
	if err := s.save(); err != nil {
		return nil, err
	}
	var box *mailbox.Box
	defer func() {
		if err == nil {
			return
		}
		if box != nil {
			_ = box.Close()
		}
		// A start that reports a failure may have made the sandbox all the same.
		err = errors.Join(err, s.end(context.WithoutCancel(ctx)))
	}()
	if box, err = mailbox.Host(s.mail()); err != nil {
		return nil, err
	}
	if err := s.putAgent(spec.Agent); err != nil {
		return nil, err
	}
	opener, err := s.launch(ctx, found, spec.MemoryMB)
	if err != nil {
		return nil, err
	}
	return watch(s, box, opener), nil
}

func (s *sandbox) checkNoneRuns(ctx context.Context) error {
	running, err := s.host.Processes()
	if err != nil {
		return err
	}
	open := slices.ContainsFunc(running, func(p Process) bool { return !strings.EqualFold(p.Name, CLI) })
	if !open && s.CLI {
		ids, err := s.listed(ctx)
		if err != nil {
			return err
		}
		open = len(ids) > 0
	}
	if open {
		return errUsersRuns
	}
	return nil
}

func (s *sandbox) putAgent(agent *hypervisor.Agent) error {
	program, err := os.ReadFile(agent.Program)
	if err != nil {
		return err
	}
	in := filepath.Join(s.mail(), mailbox.In)
	return errors.Join(os.WriteFile(filepath.Join(in, agentName), program, 0o700), os.WriteFile(filepath.Join(in, mailbox.Boot), agent.Boot, 0o600))
}

// launch returns the result to come of the program that opens the window.
func (s *sandbox) launch(ctx context.Context, found Installation, memoryMB int) (<-chan error, error) {
	config, err := describe(s.mail(), memoryMB)
	if err != nil {
		return nil, err
	}
	program, args := found.CLI, []string{"connect", "--id", s.ID.String(), "--raw"}
	if s.CLI {
		_, err = s.host.Run(ctx, found.CLI, "start", "--id", s.ID.String(), "--raw", "--config", string(config))
	} else {
		program, args = found.Classic, []string{filepath.Join(s.mail(), "Belljar.wsb")}
		err = os.WriteFile(args[0], config, 0o600)
	}
	if err != nil && strings.Contains(strings.ToUpper(err.Error()), alreadyRunning) {
		return nil, errUsersRuns
	}
	if err != nil {
		return nil, fmt.Errorf("starting Windows Sandbox: %w", err)
	}
	opener, ended, err := s.host.Start(program, args...)
	if err != nil {
		return nil, fmt.Errorf("opening Windows Sandbox's window: %w", err)
	}
	s.Processes = []Process{opener}
	return ended, s.save()
}

// ask runs a short command of the CLI.
func (s *sandbox) ask(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, s.command)
	defer cancel()
	output, err := s.host.Run(ctx, s.host.Installation().CLI, append(args, "--raw")...)
	if err != nil {
		return nil, fmt.Errorf("wsb %s: %w", args[0], err)
	}
	return output, nil
}

// listed returns the IDs of the sandboxes that run.
func (s *sandbox) listed(ctx context.Context) (ids []string, err error) {
	output, err := s.ask(ctx, "list")
	text := strings.TrimSpace(strings.TrimPrefix(string(output), "\uFEFF"))
	if err != nil || text == "" {
		return nil, err
	}
	var list struct{ WindowsSandboxEnvironments []struct{ ID string } }
	if err := json.Unmarshal([]byte(text), &list); err != nil {
		return nil, fmt.Errorf("wsb list printed %.200q: %w", text, err)
	}
	for _, entry := range list.WindowsSandboxEnvironments {
		ids = append(ids, entry.ID)
	}
	return ids, nil
}

func (s *sandbox) isListed(ctx context.Context) (bool, error) {
	ids, err := s.listed(ctx)
	return slices.ContainsFunc(ids, func(id string) bool {
		parsed, _ := uuid.Parse(id)
		return parsed == s.ID
	}), err
}

// followProcesses brings Processes up to date. A process that has ended vouches
// for its children only this once, as its PID may soon be another's.
func (s *sandbox) followProcesses() error {
	running, err := s.host.Processes()
	if err != nil {
		return err
	}
	known := s.Processes
	if s.Processes = family(known, running); slices.EqualFunc(known, s.Processes, Process.is) {
		return nil
	}
	return s.save()
}

// end stops the sandbox and removes its files. If it fails, the record stays.
func (s *sandbox) end(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.stop)
	defer cancel()
	// An honest guest now powers off, whatever becomes of the rest.
	_ = os.Remove(filepath.Join(s.mail(), mailbox.In, mailbox.Boot))
	// A record may be older than the last restart of the host.
	running, err := s.host.Processes()
	if err != nil {
		return err
	}
	s.Processes = slices.DeleteFunc(s.Processes, func(p Process) bool { return !slices.ContainsFunc(running, p.is) })
	var grace time.Duration
	if !s.CLI {
		// Ending the window first can leave the machine running with none.
		grace = s.powerOff
		defer s.coolOff()
	} else if s.host.Installation().CLI != "" {
		err = s.until(ctx, func() error { return s.stopByID(ctx) })
	}
	began := time.Now()
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), s.stop)
	defer cancel()
	if err := errors.Join(err, s.until(ctx, func() error { return s.closeWindow(time.Since(began) >= grace) })); err != nil {
		return fmt.Errorf("stopping Windows Sandbox %s: %w", s.ID, err)
	}
	ctx, cancel = context.WithTimeout(ctx, s.command)
	defer cancel()
	// What Windows still holds goes with the sandbox's folder.
	_ = s.until(ctx, func() error { return os.RemoveAll(s.mail()) })
	return os.Remove(filepath.Join(s.dir, recordFile))
}

var errStillThere = errors.New("it is still running")

func (s *sandbox) stopByID(ctx context.Context) error {
	if listed, err := s.isListed(ctx); !listed && err == nil {
		return nil
	}
	_, err := s.ask(ctx, "stop", "--id", s.ID.String())
	return errors.Join(errStillThere, err)
}

func (s *sandbox) closeWindow(force bool) error {
	running, err := s.host.Processes()
	if err != nil {
		return err
	}
	if s.Processes = family(s.Processes, running); len(s.Processes) == 0 {
		return nil
	}
	err = errStillThere
	for _, p := range s.Processes {
		if force {
			err = errors.Join(err, s.host.End(p))
		}
	}
	return err
}

func (s *sandbox) coolOff() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notBefore = time.Now().Add(s.coolDown)
}

// until tries until there is no error, and returns the last if ctx ends first.
func (s *sandbox) until(ctx context.Context, try func() error) error {
	for {
		if err := try(); err == nil || !sleep(ctx, s.look) {
			return err
		}
	}
}

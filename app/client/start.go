package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// start lets one client start the daemon, and the others find it running.
func (h homeDir) start(ctx context.Context, executable string) (endpoint, error) {
	if err := os.MkdirAll(string(h), 0o700); err != nil {
		return endpoint{}, cannotStart(err)
	}
	turn := flock.New(h.path(startLockFile))
	defer turn.Close()
	if _, err := turn.TryLockContext(ctx, pollInterval); err != nil {
		return endpoint{}, cannotStart(err)
	}
	if e, err := h.find(ctx); !errors.Is(err, ErrNotRunning) {
		return e, err
	}
	failure := h.launch(ctx, executable)
	// Ours may have failed only because one was started by hand just ahead of it.
	e, err := h.find(ctx)
	if errors.Is(err, ErrNotRunning) && failure != nil {
		err = failure
	}
	return e, err
}

// launch runs `belljar serve` and returns once an endpoint is announced.
func (h homeDir) launch(ctx context.Context, executable string) error {
	stale := h.recorded()
	cmd, err := h.spawn(executable)
	if err != nil {
		return cannotStart(err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState has the outcome.
	}()
	for !h.replaced(stale) {
		select {
		case <-exited:
			return h.lastWords(cmd.ProcessState)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
	return nil
}

func (h homeDir) spawn(executable string) (*exec.Cmd, error) {
	executable, err := findExecutable(executable)
	if err != nil {
		return nil, err
	}
	h.keepLastWords()
	// A file, because a pipe would break when this program ends.
	log, err := os.OpenFile(h.path(startLogFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(executable, "serve")
	cmd.Env = append(os.Environ(), "BELLJAR_HOME="+string(h))
	if images := os.Getenv("BELLJAR_IMAGES"); images != "" {
		if images, err = filepath.Abs(images); err != nil {
			return nil, err
		}
		cmd.Env = append(cmd.Env, "BELLJAR_IMAGES="+images)
	}
	// It must not keep the caller's folder or drive in use, and Windows starts no
	// process in a folder with a long path.
	cmd.Dir = filepath.VolumeName(string(h)) + string(filepath.Separator)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = detached()
	return cmd, cmd.Start()
}

func findExecutable(name string) (string, error) {
	if name == "" {
		name = "belljar"
		if self, err := os.Executable(); err == nil {
			if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
				return beside, nil
			}
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func cannotStart(err error) *Error {
	return &Error{
		Code:   CodeUnavailable,
		Detail: fmt.Sprintf("Belljar's daemon could not be started: %v.", err),
		Hint:   "Check that belljar is installed and that BELLJAR_HOME, if set, is a folder that you can write to.",
		cause:  err,
	}
}

// lastWords passes on what a daemon printed before it gave up.
func (h homeDir) lastWords(state *os.ProcessState) *Error {
	printed, _ := os.ReadFile(h.path(startLogFile))
	words := strings.TrimPrefix(strings.TrimSpace(string(printed)), "Error: ")
	if words == "" {
		words = fmt.Sprintf("It ended without a word (%v).", state)
	}
	detail, hint, _ := strings.Cut(words, "\nHint: ")
	return &Error{Code: CodeUnavailable, Detail: "Belljar's daemon could not start. " + detail, Hint: hint}
}

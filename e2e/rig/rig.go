// Package rig runs a real daemon for tests, on a home of its own.
//
// A test that needs its own daemon calls [Start]. A package that shares one
// calls [Launch] and [Rig.Close] in its TestMain.
package rig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/settings"
)

// Options say how a rig's daemon runs. The zero value is fine.
type Options struct {
	// Home is a folder that the test looks after. The default is a temporary one.
	Home string
	// Config is the content of config.toml.
	Config string
	// Templates lets the daemon make templates and spares, which takes a minute of
	// processor time for each. Otherwise every sandbox boots afresh.
	Templates bool
	// Warm is Templates, in a home that already has the one for a default sandbox. That
	// is made once for each build. Home, if set, must be on the programs' volume.
	Warm bool
	// Prepare may change the daemon's command before each start.
	Prepare func(*exec.Cmd)
}

// Rig is a running daemon. Restart replaces URL, the tokens and the clients.
type Rig struct {
	Home                   string
	URL                    string
	OwnerToken, AgentToken string
	Owner, Agent           *client.Client
	// Program is the belljar program, and Env an environment in which it uses Home.
	Program string
	Env     []string

	options Options
	cmd     *exec.Cmd
	exited  chan struct{}
}

// Start runs a daemon until the test ends, and shows its log if the test fails.
func Start(t testing.TB, options Options) *Rig {
	t.Helper()
	r, err := Launch(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the daemon's log:\n%s", r.Log())
		}
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

// Launch runs a daemon until Close.
func Launch(options Options) (*Rig, error) {
	bin, binErr := programs()
	store, storeErr := images()
	err := cmp.Or(binErr, storeErr)
	r := &Rig{Home: options.Home, Program: filepath.Join(bin, "belljar"), options: options}
	if err == nil && options.Warm {
		r.Home, err = warmHome(r.Home)
	} else if err == nil && r.Home == "" {
		r.Home, err = os.MkdirTemp("", "belljar-test-")
	}
	if err != nil {
		return nil, err
	}
	r.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BELLJAR_") })
	r.Env = append(r.Env, "BELLJAR_HOME="+r.Home, "BELLJAR_IMAGES="+store)
	if options.Config != "" {
		err = os.WriteFile(home.Home(r.Home).Config(), []byte(options.Config), 0o644)
	}
	if err == nil {
		// No test puts anything in the user's own keychain.
		err = settings.Set(home.Home(r.Home).Config(), settings.SecretStore.Key, client.StoreFile)
	}
	for _, url := range settings.TaskURLs {
		// Nor does it reach a vendor. Nothing listens on port 1.
		err = cmp.Or(err, settings.Set(home.Home(r.Home).Config(), url.Key, "http://127.0.0.1:1"))
	}
	// Nor a registry, for the base of the desktop image.
	err = cmp.Or(err, settings.Set(home.Home(r.Home).Config(), settings.BaseImage.Key, "127.0.0.1:1/debian"))
	if err == nil && !options.Templates && !options.Warm {
		err = settings.Set(home.Home(r.Home).Config(), settings.Templates.Key, "0")
	}
	if err == nil {
		err = r.start()
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Rig) start() error {
	var output bytes.Buffer
	cmd, exited := exec.Command(r.Program, "serve", "--listen", ":0"), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = slices.Clone(r.Env), &output, &output, time.Second
	cmd.SysProcAttr = dieWithTest()
	if r.options.Prepare != nil {
		r.options.Prepare(cmd)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	r.cmd, r.exited = cmd, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState has the result.
	}()
	for deadline := time.After(time.Minute); !r.connect(); {
		select {
		case <-exited:
			return fmt.Errorf("the daemon ended at once (%v): %s", cmd.ProcessState, &output)
		case <-deadline:
			return errors.New("the daemon did not answer within a minute")
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func (r *Rig) connect() bool {
	h := home.Home(r.Home)
	var endpoint struct {
		URL string
		PID int
	}
	if home.ReadJSON(h.Endpoint(), 1, &endpoint) != nil || endpoint.PID != r.PID() {
		return false
	}
	owner, ownerErr := os.ReadFile(h.OwnerToken())
	agent, agentErr := os.ReadFile(h.AgentToken())
	r.URL, r.OwnerToken, r.AgentToken = endpoint.URL, strings.TrimSpace(string(owner)), strings.TrimSpace(string(agent))
	r.Owner, r.Agent = client.New(r.URL, r.OwnerToken), client.New(r.URL, r.AgentToken)
	return ownerErr == nil && agentErr == nil
}

// PID is the daemon's process.
func (r *Rig) PID() int { return r.cmd.Process.Pid }

// Log is the daemon's log so far.
func (r *Rig) Log() string {
	data, _ := os.ReadFile(home.Home(r.Home).Log()) // There is none if it never started.
	return string(data)
}

// Set changes a setting, which applies at once.
func (r *Rig) Set(t testing.TB, key string, value any) {
	t.Helper()
	if err := settings.Set(home.Home(r.Home).Config(), key, fmt.Sprint(value)); err != nil {
		t.Fatal(err)
	}
}

// Kill ends the daemon as kill -9 does.
func (r *Rig) Kill() {
	_ = r.cmd.Process.Kill() // It may have ended already.
	<-r.exited
}

// Quit ends the daemon as `belljar quit` does, if it runs.
func (r *Rig) Quit() error {
	select {
	case <-r.exited:
		return nil
	default:
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if r.Owner != nil {
		_ = r.Owner.Quit(ctx) // It may be quitting already.
		r.Agent.Close()
	}
	select {
	case <-r.exited:
	case <-ctx.Done():
		r.Kill()
	}
	if !r.cmd.ProcessState.Success() {
		return fmt.Errorf("the daemon did not quit cleanly: %v", r.cmd.ProcessState)
	}
	return nil
}

// Restart starts the daemon again on the same home, after a Quit if need be.
func (r *Rig) Restart(t testing.TB) {
	t.Helper()
	if err := r.Quit(); err != nil {
		t.Fatal(err)
	}
	if err := r.start(); err != nil {
		t.Fatal(err)
	}
}

// Close ends the daemon and removes a temporary home.
func (r *Rig) Close() error {
	var err error
	if r.cmd != nil {
		err = r.Quit()
	}
	if r.options.Home == "" {
		err = errors.Join(err, os.RemoveAll(r.Home))
	}
	return err
}

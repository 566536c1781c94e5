//go:build guest && linux && amd64

// Package wsb tests the real Windows agent, under Wine, behind the real wsb back
// end and daemon. Only the programs that launch Windows Sandbox are stood in for.
package wsb

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/app/machine"
	"belljar/e2e/rig"
	"belljar/e2e/wine"
)

const patience = 15 * time.Second

var (
	// dir has the programs and Wine's prefix.
	dir    string
	daemon *rig.Rig
)

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "belljar":
		os.Exit(playBelljar())
	case "sandbox":
		playSandbox()
		return
	}
	var err error
	dir, err = os.MkdirTemp("", "belljar-wine-")
	must(err)
	defer os.RemoveAll(dir)
	if err = prepare(); err == nil {
		daemon, err = rig.Launch(rig.Options{
			Config:  "boot_timeout_s = 90\n[secrets]\nstore = \"file\"\n[network]\nupstream_proxy = \"none\"\n",
			Prepare: asBelljar,
		})
	}
	if err != nil {
		log.Panic(err)
	}
	if m.Run() != 0 {
		output, _ := os.ReadFile(filepath.Join(dir, "wine.log"))
		log.Printf("the daemon's log:\n%s\nWine's:\n%s", daemon.Log(), output)
	}
	must(daemon.Close())
}

func prepare() error {
	ctx, cancel := context.WithTimeout(context.Background(), rig.BootTimeout)
	defer cancel()
	self, err := os.ReadFile("/proc/self/exe")
	prefix := make(chan error)
	go func() { prefix <- wine.MakePrefix(ctx, filepath.Join(dir, "prefix")) }()
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "belljar"), self, 0o700), os.Mkdir(filepath.Join(dir, "scratch"), 0o700),
		os.WriteFile(filepath.Join(dir, "sites.pem"), startSites(), 0o600),
		wine.Build(ctx, "belljar/guest/cmd/belljar-guest", filepath.Join(dir, machine.WindowsAgent), "-ldflags=-s -w -H=windowsgui"),
		wine.Build(ctx, "./testdata/probe", filepath.Join(dir, "probe.exe"), "-ldflags=-s -w"), <-prefix)
}

func asBelljar(cmd *exec.Cmd) {
	cmd.Path = filepath.Join(dir, "belljar")
	cmd.Env = append(cmd.Env, roleVariable+"=belljar", "SSL_CERT_FILE="+filepath.Join(dir, "sites.pem"))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// guest is a sandbox, as one test uses it.
type guest struct {
	*testing.T
	ctx context.Context
	id  string
}

func (g guest) run(name string, test func(guest)) {
	g.Run(name, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*patience)
		defer cancel()
		test(guest{t, ctx, g.id})
	})
}

// Context ends a test that hangs.
func (g guest) Context() context.Context { return g.ctx }

func (g guest) check(err error) {
	g.Helper()
	check(g.T, err)
}

func (g guest) exec(req client.ExecRequest) *client.ExecResult {
	g.Helper()
	if req.TimeoutS == nil {
		req.TimeoutS = new(patience.Seconds())
	}
	result, err := daemon.Agent.Exec(g.Context(), g.id, req)
	g.check(err)
	return result
}

// prints runs a shell command, and wants a text in its output.
func (g guest) prints(command, want string) string {
	g.Helper()
	result := g.exec(client.ExecRequest{Command: command})
	if !strings.Contains(result.Stdout, want) {
		g.Errorf("%s printed no %q: %.1000q %.1000q", command, want, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

func (g guest) put(path, content string) {
	g.Helper()
	g.check(daemon.Agent.WriteFile(g.Context(), g.id, path, strings.NewReader(content)))
}

func (g guest) get(path string) (string, error) {
	file, err := daemon.Owner.ReadFile(g.Context(), g.id, path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	return string(content), err
}

// becomes waits until something that is read has the wanted value.
func (g guest) becomes(want string, read func() (string, error)) {
	g.Helper()
	got, err := read()
	for deadline := time.Now().Add(patience); (err != nil || got != want) && time.Now().Before(deadline); got, err = read() {
		time.Sleep(50 * time.Millisecond)
	}
	if err != nil || got != want {
		g.Errorf("got %.300q, %v; want %.300q", got, err, want)
	}
}

func fails(t testing.TB, err error, code, words string) {
	t.Helper()
	if failure, ok := errors.AsType[*client.Error](err); !ok || failure.Code != code || !strings.Contains(failure.Detail, words) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}

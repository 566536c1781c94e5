package bench

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/pause"
	"belljar/app/settings"
)

const patience = 4 * time.Minute

//go:embed guest
var scripts embed.FS

// lab is a daemon of the benchmark's own, and the sandbox that is being measured.
type lab struct {
	*client.Client
	id       string
	home     string
	cmd      *exec.Cmd
	origin   *origin
	daemon   *process.Process
	progress func(client.Progress)
	sceneSet bool
	options  Options
}

func openLab(ctx context.Context, o Options) (_ *lab, err error) {
	l := &lab{progress: o.Progress, options: o}
	if l.home, err = os.MkdirTemp("", "belljar-bench-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			l.close()
		}
	}()
	l.cmd = exec.Command(o.Program, "serve", "--listen", ":0")
	// Making a template would take processor time from what is measured.
	if err := settings.Set(home.Home(l.home).Config(), settings.Templates.Key, "0"); err != nil {
		return nil, err
	}
	certFile := filepath.Join(l.home, "origin.pem")
	if l.origin, err = startOrigin(certFile); err != nil {
		return nil, err
	}
	// The user's defaults would make it another benchmark.
	l.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BELLJAR_") })
	l.cmd.Env = append(l.cmd.Env, "BELLJAR_HOME="+l.home, "BELLJAR_IMAGES="+o.Images, "SSL_CERT_FILE="+certFile)
	if err := l.cmd.Start(); err != nil {
		return nil, err
	}
	if l.daemon, err = process.NewProcessWithContext(ctx, int32(l.cmd.Process.Pid)); err != nil {
		return nil, err
	}
	if err := until(ctx, "the daemon to answer", func() (bool, error) {
		c, err := client.Connect(ctx, client.Options{Home: l.home})
		if l.Client = c; errors.Is(err, client.ErrNotRunning) {
			return false, nil
		}
		return true, err
	}); err != nil {
		return nil, err
	}
	return l, nil
}

// boot makes the lab's sandbox, building its image if need be.
func (l *lab) boot(ctx context.Context, image string) error {
	sandbox, err := l.CreateAsync(ctx, client.CreateRequest{Image: image})
	if err != nil {
		return err
	}
	l.id = sandbox.ID
	_, err = l.WaitReady(ctx, l.id, l.progress)
	return err
}

func (l *lab) close() {
	if l.cmd.Process != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if l.Client == nil || l.Quit(ctx) != nil {
			_ = l.cmd.Process.Kill()
		}
		_ = l.cmd.Wait()
	}
	if l.origin != nil {
		_ = l.origin.server.Close()
	}
	_ = os.RemoveAll(l.home)
}

func (l *lab) say(step string, percent int) {
	l.progress(client.Progress{Step: step, Percent: percent})
}

// run returns what a shell command prints, if it succeeds.
func (l *lab) run(ctx context.Context, command string) (string, error) {
	result, err := l.Exec(ctx, l.id, client.ExecRequest{Command: command, TimeoutS: new(patience.Seconds())})
	if err != nil {
		return "", err
	}
	if result.ExitCode != 0 {
		return "", fmt.Errorf("%q ended with status %d: %.500s", command, result.ExitCode, result.Stderr)
	}
	return result.Stdout, nil
}

func (l *lab) copyScripts(ctx context.Context) error {
	entries, err := scripts.ReadDir("guest")
	for _, entry := range entries {
		content, _ := scripts.ReadFile("guest/" + entry.Name())
		err = errors.Join(err, l.WriteFile(ctx, l.id, entry.Name(), bytes.NewReader(content)))
	}
	return err
}

func until(ctx context.Context, what string, done func() (bool, error)) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := pause.For(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("gave up waiting for %s", what)
}

// memoryMB is the daemon's resident memory.
func (l *lab) memoryMB(ctx context.Context) (float64, error) {
	info, err := l.daemon.MemoryInfoWithContext(ctx)
	if err != nil {
		return 0, err
	}
	return float64(info.RSS) / 1e6, nil
}

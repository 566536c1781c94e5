package bench

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"belljar/app/pause"
)

// measureTray leaves the tray and a daemon with no sandbox alone. It has no figures where no tray is installed.
func measureTray(ctx context.Context, o Options) ([]Result, error) {
	program, err := exec.LookPath(filepath.Join(filepath.Dir(o.Program), "belljar-tray"))
	if err != nil {
		return nil, nil
	}
	l, err := openLab(ctx, o)
	if err != nil {
		return nil, err
	}
	defer l.close()
	desktop, closeDesktop, err := openDesktop(ctx)
	if errors.Is(err, exec.ErrNotFound) {
		l.say("The tray is not measured, as there is no desktop", 95)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer closeDesktop()

	l.say("Watching the idle tray", 95)
	cmd := exec.CommandContext(ctx, program)
	cmd.Env = slices.Concat(l.cmd.Env, desktop)
	// The first run is over.
	if err := errors.Join(os.WriteFile(filepath.Join(l.home, "welcomed"), nil, 0o600), cmd.Start()); err != nil {
		return nil, err
	}
	defer end(cmd)
	tray, err := process.NewProcessWithContext(ctx, int32(cmd.Process.Pid))
	if err := errors.Join(err, pause.For(ctx, 10*time.Second)); err != nil {
		return nil, err
	}
	memory, cpu, err := watchIdle(ctx, l.daemon, tray)
	return []Result{under("idle_tray_and_daemon_memory", "MB", memory, 150), under("idle_tray_and_daemon_cpu", "% of a core", cpu, 0.5)}, err
}

func end(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // It may have ended already.
	_ = cmd.Wait()
}

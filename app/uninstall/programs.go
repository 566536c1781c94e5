package uninstall

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"belljar/app/pause"
)

// EndPrograms ends the other processes that run a program of one of these names
// from dir or below it, and waits until they are gone. It says how many there were.
func EndPrograms(ctx context.Context, dir string, names []string) (ended int, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	processes, err := process.ProcessesWithContext(ctx)
	for _, p := range processes {
		program, _ := p.ExeWithContext(ctx) // Another user's is not told.
		within, _ := filepath.Rel(dir, program)
		if int(p.Pid) == os.Getpid() || !filepath.IsLocal(within) || !slices.Contains(names, strings.ToLower(filepath.Base(program))) {
			continue
		}
		ended++
		err = errors.Join(err, end(ctx, p))
	}
	return ended, err
}

func end(ctx context.Context, p *process.Process) error {
	killErr := p.KillWithContext(ctx) // It may have ended with another.
	for {
		if there, _ := process.PidExistsWithContext(ctx, p.Pid); !there {
			return nil
		}
		if err := pause.For(ctx, 20*time.Millisecond); err != nil {
			return errors.Join(killErr, err)
		}
	}
}

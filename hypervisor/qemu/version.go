package qemu

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
)

// versionCache spares each create the start of a QEMU, for as long as the
// program's file stays the same.
type versionCache struct {
	mu    sync.Mutex
	file  os.FileInfo
	title string
}

func (c *versionCache) of(ctx context.Context, program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", err
	}
	file, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil && os.SameFile(c.file, file) && c.file.ModTime().Equal(file.ModTime()) {
		return c.title, nil
	}
	output, err := exec.CommandContext(ctx, path, "--version").Output()
	if err != nil {
		return "", err
	}
	c.file = file
	c.title, _, _ = strings.Cut(string(output), "\n")
	return c.title, nil
}

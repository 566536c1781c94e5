// Command run is `make run` for a computer without make, such as Windows. From the
// top of a clone, `go run ./packaging/cmd/run` builds the programs into bin, builds
// the desktop image, and opens a sandbox in the viewer.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// step is one command. The run does not wait for one that is detached.
type step struct {
	dir    string
	env    []string
	argv   []string
	detach bool
}

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if runtime.GOOS == "darwin" {
		return errors.New("on a Mac, use `make run`, which also signs the helper")
	}
	if _, err := os.Stat("ui/viewer/package.json"); err != nil {
		return fmt.Errorf("run this in the top folder of the clone: %w", err)
	}
	if _, err := exec.LookPath("npm"); err != nil {
		return fmt.Errorf("the viewer is built with Node.js, so install that first: %w", err)
	}
	_, noCompiler := exec.LookPath("gcc")
	if noCompiler != nil {
		fmt.Fprintln(os.Stderr, "There is no gcc, so the tray is left out.")
	}
	for _, s := range plan(runtime.GOOS, runtime.GOARCH, noCompiler == nil) {
		fmt.Fprintln(os.Stderr, ">", strings.Join(s.argv, " "))
		cmd := exec.CommandContext(ctx, s.argv[0], s.argv[1:]...)
		cmd.Dir, cmd.Env = s.dir, append(os.Environ(), s.env...)
		start := cmd.Start
		if !s.detach {
			cmd.Stdin, cmd.Stdout, cmd.Stderr, start = os.Stdin, os.Stdout, os.Stderr, cmd.Run
		}
		if err := start(); err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(s.argv[0]), err)
		}
	}
	return nil
}

func plan(goos, arch string, tray bool) []step {
	program := func(name string) string {
		if goos == "windows" {
			name += ".exe"
		}
		return filepath.Join("bin", name)
	}
	// On Windows, only the CLI has a console.
	flags, windowless := "-s -w", "-s -w"
	if goos == "windows" {
		windowless += " -H=windowsgui"
	}
	build := func(output, pkg, flags string, env ...string) step {
		return step{env: append([]string{"CGO_ENABLED=0"}, env...), argv: []string{"go", "build", "-trimpath", "-buildvcs=false", "-ldflags", flags, "-o", output, pkg}}
	}
	cli := program("belljar")
	steps := []step{
		{dir: "ui/viewer", argv: []string{"npm", "ci", "--no-audit", "--no-fund"}},
		{dir: "ui/viewer", argv: []string{"npm", "run", "--silent", "build"}},
		build(cli, "./app/cmd/belljar", flags),
		build(program("belljar-task"), "./app/cmd/belljar-task", windowless),
		build(filepath.Join("bin", "belljar-guest-linux-"+arch), "./guest/cmd/belljar-guest", flags, "GOOS=linux"),
	}
	if goos == "windows" {
		steps = append(steps, build(program("belljar-guest-windows-"+arch), "./guest/cmd/belljar-guest", windowless), step{argv: []string{cli, "setup"}})
	}
	steps = append(steps, step{argv: []string{cli, "image", "build"}})
	if tray {
		steps = append(steps, build(program("belljar-tray"), "./ui/cmd/belljar-tray", windowless, "CGO_ENABLED=1"), step{argv: []string{program("belljar-tray")}, detach: true})
	}
	return append(steps, step{argv: []string{cli, "up", "--name", "desktop", "--reuse", "--view"}})
}

package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/assets/recipes"
)

func hasMmdebstrap() bool {
	_, err := exec.LookPath("mmdebstrap")
	return err == nil
}

// bootstrap installs a recipe with mmdebstrap, and hands the resulting tree to
// use as a tar stream.
func bootstrap(ctx context.Context, recipe *recipes.Recipe, arch string, progress func(client.Progress), use func(io.Reader) error) error {
	// An ordinary user builds under subordinate IDs, which cannot enter a home
	// folder; and /tmp may be too small.
	const scratch = "/var/tmp"
	work, err := os.MkdirTemp(scratch, "belljar-recipe-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if err := os.Chmod(work, 0o755); err != nil {
		return err
	}
	files, err := recipe.Archive()
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(work, "files.tar"), files, 0o644); err != nil {
		return err
	}

	run, cancel := context.WithCancel(ctx)
	defer cancel()
	log := &buildLog{progress: progress}
	cmd := exec.CommandContext(run, "mmdebstrap", bootstrapArgs(recipe, arch)...)
	cmd.Dir, cmd.Stderr = work, log
	cmd.Env = append(os.Environ(), "TMPDIR="+scratch, "LC_ALL=C")
	// It removes its own temporary tree if it is asked to stop, not killed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
	tree, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	useErr := use(tree)
	_, storeFailed := errors.AsType[*os.PathError](useErr)
	if storeFailed {
		cancel()
	}
	_, _ = io.Copy(io.Discard, tree)
	switch err := cmd.Wait(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && !storeFailed:
		emulator := ""
		if arch != runtime.GOARCH {
			emulator = " An image for another processor also needs `sudo apt install qemu-user-static arch-test`."
		}
		return fault.New(fault.Unavailable, "The desktop image could not be built: %s", log.failure()).
			WithHint("Check that Debian's servers can be reached, that %s has 3 GB free, and that /etc/subuid has a line for you.%s", scratch, emulator).
			WithCause(fmt.Errorf("%w: %s", err, log.tail()))
	}
	return useErr
}

// bootstrapArgs relies on Debian's naming amd64 and arm64 as Go does.
func bootstrapArgs(recipe *recipes.Recipe, arch string) []string {
	variant, hook, unpack, shell := "apt", "--customize-hook=", "tar-in files.tar /", `chroot "$1" env -u TMPDIR -u APT_CONFIG sh /`
	if recipe.OnlyUnpacked {
		variant, hook, unpack, shell = "extract", "--extract-hook=", `tar -xf files.tar -C "$1"`, `env -C "$1" APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" sh `
	}
	args := []string{
		"--verbose", "--mode=unshare", "--variant=" + variant, "--architectures=" + arch, "--format=tar",
		"--include=" + strings.Join(recipe.Packages, ","),
		`--aptopt=Acquire::Retries "3"`,
		hook + unpack,
	}
	for _, option := range recipes.DpkgOptions {
		args = append(args, "--dpkgopt="+option)
	}
	for i := range recipe.Scripts {
		args = append(args, fmt.Sprintf(`%s%s%[3]s && rm "$1/%[3]s"`, hook, shell, recipes.ScriptName(i)))
	}
	return append(args, recipes.Suite, "-")
}

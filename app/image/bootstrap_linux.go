package image

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/assets/recipes"
)

// bootstrap installs a recipe with mmdebstrap, and hands the resulting tree to
// use as a tar stream.
func bootstrap(ctx context.Context, recipe *recipes.Recipe, progress func(client.Progress), use func(io.Reader) error) error {
	program, err := exec.LookPath("mmdebstrap")
	if err != nil {
		return fault.New(fault.Unavailable, "The desktop image has to be built first, and mmdebstrap is not installed.").
			WithHint("Run `sudo apt install mmdebstrap uidmap debian-archive-keyring`, then try again.")
	}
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
	if err := writeFiles(filepath.Join(work, "files.tar"), recipe); err != nil {
		return err
	}

	run, cancel := context.WithCancel(ctx)
	defer cancel()
	log := &buildLog{progress: progress}
	cmd := exec.CommandContext(run, program, bootstrapArgs(recipe)...)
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
		return fault.New(fault.Unavailable, "The desktop image could not be built: %s", log.failure()).
			WithHint("Check that Debian's servers can be reached, that %s has 3 GB free, and that /etc/subuid has a line for you.", scratch).
			WithCause(fmt.Errorf("%w: %s", err, log.tail()))
	}
	return useErr
}

func bootstrapArgs(recipe *recipes.Recipe) []string {
	args := []string{
		"--verbose", "--mode=unshare", "--variant=apt", "--format=tar",
		"--include=" + strings.Join(recipe.Packages, ","),
		`--aptopt=Acquire::Retries "3"`,
		"--dpkgopt=force-unsafe-io",
		"--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-include=/usr/share/doc/*/copyright",
		"--dpkgopt=path-exclude=/usr/share/locale/*", "--dpkgopt=path-exclude=/usr/share/info/*",
		"--dpkgopt=path-exclude=/usr/share/man/*", "--dpkgopt=path-include=/usr/share/man/man[0-9]",
		"--customize-hook=tar-in files.tar /",
	}
	for i := range recipe.Scripts {
		args = append(args, fmt.Sprintf(`--customize-hook=chroot "$1" env -u TMPDIR -u APT_CONFIG sh /%[1]s && rm "$1/%[1]s"`, scriptName(i)))
	}
	return append(args, recipes.Suite, "-")
}

func scriptName(i int) string { return fmt.Sprintf("setup-%d.sh", i) }

// writeFiles packs the recipe's files and scripts. Those that start with "#!"
// are executable.
func writeFiles(path string, recipe *recipes.Recipe) error {
	files := maps.Clone(recipe.Files)
	for i, script := range recipe.Scripts {
		files[scriptName(i)] = script
	}
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		h := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name])), ModTime: time.Now().Truncate(time.Second)}
		if bytes.HasPrefix(files[name], []byte("#!")) {
			h.Mode = 0o755
		}
		if err := archive.WriteHeader(h); err != nil {
			return err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, packed.Bytes(), 0o644)
}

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
	"runtime"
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
func bootstrap(ctx context.Context, recipe *recipes.Recipe, arch string, progress func(client.Progress), use func(io.Reader) error) error {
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
	cmd := exec.CommandContext(run, program, bootstrapArgs(recipe, arch)...)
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
		"--dpkgopt=force-unsafe-io",
		"--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-include=/usr/share/doc/*/copyright",
		"--dpkgopt=path-exclude=/usr/share/locale/*", "--dpkgopt=path-exclude=/usr/share/info/*",
		"--dpkgopt=path-exclude=/usr/share/man/*", "--dpkgopt=path-include=/usr/share/man/man[0-9]",
		hook + unpack,
	}
	for i := range recipe.Scripts {
		args = append(args, fmt.Sprintf(`%s%s%[3]s && rm "$1/%[3]s"`, hook, shell, scriptName(i)))
	}
	return append(args, recipes.Suite, "-")
}

func scriptName(i int) string { return fmt.Sprintf("setup-%d.sh", i) }

// writeFiles packs the recipe's files and scripts. Those that start with "#!"
// are executable.
func writeFiles(path string, recipe *recipes.Recipe) error {
	files := map[string][]byte{}
	maps.Copy(files, recipe.Files)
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

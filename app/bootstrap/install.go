package bootstrap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belljar/app/builder"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/assets/recipes"
	"belljar/guest/wire"
)

// basePercent is how much of a build the base image is.
const basePercent = 8

// install brings the base's own packages up to date too, as a base image may be weeks old.
const install = `printf '%s' "$OPTIONS" >/etc/dpkg/dpkg.cfg.d/99belljar
apt-get -o Acquire::Retries=3 -o Acquire::Languages=none update --error-on=any
apt-get -o Acquire::Retries=3 -o APT::Status-Fd=3 -o Dpkg::Use-Pty=0 --yes --no-install-recommends dist-upgrade "$@" 3>&1`

const pack = `apt-get clean
rm -rf /var/lib/apt/lists/* /var/cache/apt/*.bin /var/log/apt/* /var/log/dpkg.log /tmp/* /setup-*.sh
exec tar --create --blocking-factor=512 --numeric-owner --one-file-system --exclude=.` + wire.BuildDir + ` --directory=/ .`

// Install runs the recipe in a builder.
func (i *Installer) Install(ctx context.Context, recipe *recipes.Recipe, progress func(client.Progress), use func(io.Reader) error) error {
	config := i.Puller.Config()
	base, err := i.Base(ctx, recipe, func(p client.Progress) { stage(progress, p.Step, 0, basePercent)(float64(p.Percent) / 100) })
	if err != nil {
		return err
	}
	stage(progress, "Starting the machine that builds the desktop", basePercent, basePercent)(0)
	vm, err := i.Builders.Start(ctx, builder.Request{Image: base, Network: builderNetwork(config)})
	if err != nil {
		return err
	}
	defer vm.Close()
	work, err := i.Puller.Images.Claim(ctx, "")
	if err != nil {
		return err
	}
	defer work.Remove()

	limit := time.Duration(settings.LayerS.In(config)) * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, limit, settings.LayerS.Exceeded(config, "The time in seconds that the desktop image takes to build"))
	defer cancel()
	log := &aptLog{
		downloaded: stage(progress, "Downloading the desktop's programs", 10, 25),
		installed:  stage(progress, "Installing the desktop's programs", 25, 80),
	}
	tree := filepath.Join(work.Dir, "tree.tar")
	err = follow(ctx, vm, recipe, log, progress)
	if err == nil {
		stage(progress, "Saving the desktop image", 88, 88)(0)
		err = spool(tree, func(w io.Writer) error {
			capped := &cappedWriter{w, int64(settings.ImageUnpackedMB.In(config)) << 20, settings.ImageUnpackedMB.Exceeded(config, "The size in MiB of the image")}
			return vm.Run(ctx, builder.Command{Argv: []string{"sh", "-ec", pack}, Stdout: capped, Stderr: log})
		})
	}
	if _, failed := errors.AsType[builder.ExitError](err); failed {
		return failure(log.tail.String(), vm.Blocked())
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return err
	}
	return join(ctx, config, use, fileLayer(tree))
}

// follow does what mmdebstrap would: packages, then files, then scripts.
func follow(ctx context.Context, vm *builder.Builder, recipe *recipes.Recipe, log io.Writer, progress func(client.Progress)) error {
	err := vm.Run(ctx, builder.Command{
		Argv: slices.Concat([]string{"sh", "-ec", install, "sh"}, recipe.Packages), Stdout: log, Stderr: log,
		Env: map[string]string{"OPTIONS": strings.Join(recipes.DpkgOptions, "\n") + "\n", "LC_ALL": "C"},
	})
	if err != nil {
		return err
	}
	stage(progress, "Adding the kernel", 80, 80)(0)
	files, err := recipe.Archive()
	if err == nil {
		err = vm.Put(ctx, wire.BuildPut{To: "/"}, bytes.NewReader(files))
	}
	for n := 0; n < len(recipe.Scripts) && err == nil; n++ {
		err = vm.Run(ctx, builder.Command{Argv: []string{"sh", "/" + recipes.ScriptName(n)}, Stdout: log, Stderr: log})
	}
	return err
}

func failure(log string, blocked []string) error {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	hint := "Check that Debian's servers can be reached, and try again."
	if len(blocked) > 0 {
		hint = fmt.Sprintf("The builder was kept from %.300q, which is no public package source of the base image.", strings.Join(blocked, ", "))
	}
	return fault.New(fault.Unavailable, "The desktop image could not be built: %.500q.", strings.Join(lines[max(len(lines)-3, 0):], " ")).
		WithHint("%s", hint).WithCause(fmt.Errorf("the builder's output ends in %q", log))
}

type cappedWriter struct {
	io.Writer
	left     int64
	exceeded error
}

func (c *cappedWriter) Write(p []byte) (int, error) {
	if c.left -= int64(len(p)); c.left < 0 {
		return 0, c.exceeded
	}
	return c.Writer.Write(p)
}

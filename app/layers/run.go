package layers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"belljar/app/builder"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// apt keeps its lists and downloads out of the layer.
var apt = []string{
	"apt-get", "-o", "Dir::State::lists=" + wire.BuildDir + "/lists", "-o", "Dir::Cache=" + wire.BuildDir,
	"-o", "Acquire::https::CaInfo=" + wire.BuildBundle, "-o", "Acquire::Languages=none", "-o", "Acquire::Retries=2",
	"-o", "Dpkg::Use-Pty=0", "-o", "Dpkg::Options::=--force-confold",
}

// pythonEnv lets pip and uv install for the whole system, and keeps their caches out of the layer.
var pythonEnv = map[string]string{
	"PIP_BREAK_SYSTEM_PACKAGES": "1", "PIP_ROOT_USER_ACTION": "ignore", "PIP_NO_CACHE_DIR": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1",
	"UV_BREAK_SYSTEM_PACKAGES": "1", "UV_NO_CACHE": "1", "UV_PYTHON_DOWNLOADS": "never",
}

// lacking says what to do about an image that has no program for a kind of layer.
var lacking = map[string]string{
	"apt": "Only an image of Debian or its kin has apt. Use a run layer with the image's own package manager.",
	"pip": "Install python3-pip in an earlier layer, or start from an image that has Python.",
	"uv":  "Install python3-pip in an earlier layer, or start from an image that has Python.",
	"run": "An image with no shell takes only copy and env layers.",
}

// step is one layer that is being built.
type step struct {
	*job
	planned
	vm  *builder.Builder
	log *layerLog
}

// build runs a layer, and makes its disk.
func (j *job) build(ctx context.Context, vm *builder.Builder, layer planned, disk string) error {
	late := settings.LayerS.Refusal(j.config, fault.GuestFailed, "Its time in seconds")
	bounded, cancel := context.WithTimeoutCause(ctx, time.Duration(settings.LayerS.In(j.config))*time.Second, late)
	defer cancel()
	at := client.Progress{Step: "Building " + j.title(layer), Percent: j.percent(layer)}
	j.report(at)
	s := step{j, layer, vm, &layerLog{left: settings.LayerLog.In(j.config), send: func(text string) {
		at.Log = text + "\n"
		j.report(at)
	}}}
	err := s.apply(bounded)
	if s.log.flush(); err == nil {
		err = writeDisk(disk, j.config, func(w io.Writer) error { return vm.Commit(bounded, w) })
	}
	if blocked := vm.Blocked(); err != nil && ctx.Err() == nil {
		return s.failure(err, blocked)
	}
	return context.Cause(ctx)
}

func (j *job) title(layer planned) string {
	return fmt.Sprintf("layer %d of %d (%s)", layer.number, len(j.layers), kind(layer.Layer))
}

func (j *job) percent(layer planned) int { return 10 + 80*(layer.number-1)/len(j.layers) }

func (s step) apply(ctx context.Context) error {
	switch kind(s.Layer) {
	case "apt":
		// apt goes on without a source that is down, unless the gate says so in HTTP.
		if err := s.run(ctx, apt, "update"); err != nil && !errors.As(err, new(builder.ExitError)) {
			return err
		}
		return s.run(ctx, append(slices.Clone(apt), "install", "--yes", "--no-install-recommends"), s.Apt...)
	case "pip":
		return s.pip(ctx, s.Pip...)
	case "uv":
		return s.uv(ctx)
	case "run":
		return s.run(ctx, []string{"/bin/sh", "-ec"}, s.Run)
	}
	for _, name := range s.source.leftOut {
		_, _ = fmt.Fprintf(s.log, "Left out %s, which may hold keys.\n", name)
	}
	return pipe(func(w io.Writer) error { return s.surveyor.pack(s.source, w) }, func(archive io.Reader) error {
		return s.vm.Put(ctx, wire.BuildPut{To: s.Copy.To, Name: s.source.name}, archive)
	})
}

func (s step) run(ctx context.Context, program []string, args ...string) error {
	env := maps.Clone(pythonEnv)
	if maps.Copy(env, s.env); s.Apt != nil {
		delete(env, "PATH") // dpkg needs root's.
	}
	return s.vm.Run(ctx, builder.Command{Argv: slices.Concat(program, args), Env: env, Stdout: s.log, Stderr: s.log})
}

func (s step) pip(ctx context.Context, args ...string) error {
	return s.run(ctx, []string{"python3", "-m", "pip", "install"}, args...)
}

// uv is itself installed with pip if the image lacks it, from the sources that the layer names.
func (s step) uv(ctx context.Context) error {
	install := []string{"uv", "pip", "install"}
	if s.env["VIRTUAL_ENV"] == "" {
		install = append(install, "--system")
	}
	if err := s.run(ctx, install, s.UV...); !fault.Is(err, fault.NotFound) {
		return err
	}
	if err := s.pip(ctx, append(indexOptions(s.UV, s.env), "uv")...); err != nil {
		return err
	}
	return s.run(ctx, install, s.UV...)
}

// failure shows the layer's log, and what the gate refused it.
func (s step) failure(err error, blocked []string) error {
	known := fault.From(err)
	code, why, hint := known.Code, known.Detail, known.Hint
	switch status, exited := errors.AsType[builder.ExitError](err); {
	case exited:
		code, why, hint = fault.GuestFailed, fmt.Sprintf("Its command ended with status %d.", int(status)), "Mend the layer, and try again."
	case code == fault.NotFound && s.Copy == nil:
		code, hint = fault.Invalid, lacking[kind(s.Layer)]
	case code == fault.NoCapacity:
		hint = "Free some space on this computer, or raise " + settings.BuilderDiskGB.Key + "."
	case s.vm.Ended(): // A machine's own hints are about sandboxes.
		why, hint = "The builder crashed, hung or was stopped.", "Try again, perhaps with more "+settings.BuilderMemoryMB.Key+"."
	}
	if len(blocked) > 0 {
		hint = fmt.Sprintf("The builder was not allowed to reach %s. If the layer needs that, add it to network.allow.", strings.Join(blocked, ", "))
	}
	if log := s.log.end(); log != "" {
		why += " Its log ends:\n" + log + "\n"
	}
	return fault.New(code, "Building %s failed, so nothing was kept. %s", s.title(s.planned), why).WithHint("%s", hint).WithCause(known.Cause)
}

// Package installer lays out built programs as each system's installer.
package installer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	product = "Belljar"
	summary = "Disposable desktops for computer-use agents"
	authors = "The Belljar authors"
)

// Release is what goes into the installers of one system.
type Release struct {
	Version Version
	// Arch is the GOARCH of the programs and of the image.
	Arch string
	// Checkout is the root of the sources that the programs were built from.
	Checkout string
	// Programs is the folder that holds them.
	Programs string
	// Image is the exported desktop image.
	Image string
	// Out is the folder that gets the installers and their checksums.
	Out string
}

// A Maker writes a system's installers into the folder out, and may use the folder work.
type Maker func(ctx context.Context, r Release, work, out string) error

// Make returns the paths of the installers that it made. A failure leaves Out as it was.
func (r Release) Make(ctx context.Context, maker Maker) (made []string, err error) {
	// By that name an installed Belljar finds it.
	if want := "belljar-image-linux-" + r.Arch + "."; !strings.HasPrefix(filepath.Base(r.Image), want) {
		return nil, fmt.Errorf("the name of the image %s must begin with %q", r.Image, want)
	}
	if r.Out, err = filepath.Abs(r.Out); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(r.Out, 0o755); err != nil {
		return nil, err
	}
	work, err := os.MkdirTemp(r.Out, ".work-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	out := filepath.Join(work, "out")
	if err := os.Mkdir(out, 0o755); err != nil {
		return nil, err
	}
	if err := maker(ctx, r, work, out); err != nil {
		return nil, err
	}
	names, err := tree(out).files()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		made = append(made, tree(r.Out).path(name))
		if err := os.Rename(tree(out).path(name), tree(r.Out).path(name)); err != nil {
			return nil, err
		}
	}
	return made, sumInstallers(tree(r.Out))
}

// sumInstallers lists those of other systems too.
func sumInstallers(out tree) error {
	entries, err := os.ReadDir(string(out))
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasPrefix(entry.Name(), "belljar-") {
			names = append(names, entry.Name())
		}
	}
	return out.writeSums(sumsFile, names)
}

// fileName names an installer.
func (r Release) fileName(system, ending string) string {
	return "belljar-" + r.Version.Name + "-" + system + "-" + r.Arch + ending
}

func (r Release) linuxAgent() string { return "belljar-guest-linux-" + r.Arch }

// layout says where in a tree the parts of a release go.
type layout struct {
	// programs gives the folder of each.
	programs        map[string]string
	image, licences string
}

// fill puts in what every installer carries, but for the checksums.
func (r Release) fill(ctx context.Context, t tree, l layout) error {
	var programs []string
	for name, folder := range l.programs {
		program := filepath.Join(r.Programs, name)
		if err := t.copy(program, folder+"/"+name, 0o755); err != nil {
			return err
		}
		programs = append(programs, program)
	}
	notices, err := notices(ctx, r.Checkout, programs)
	if err != nil {
		return err
	}
	return errors.Join(
		t.copy(r.Image, l.image+"/"+filepath.Base(r.Image), 0o644),
		t.copy(filepath.Join(r.Checkout, "LICENSE"), l.licences+"/LICENSE.txt", 0o644),
		t.write(l.licences+"/THIRD-PARTY.txt", notices),
	)
}

// run returns what a tool printed on its standard output.
func run(ctx context.Context, dir, tool string, args ...string) (string, error) {
	var output, complaints strings.Builder
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &complaints
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s failed: %w\n%s", tool, err, strings.TrimSpace(output.String()+complaints.String()))
	}
	return output.String(), nil
}

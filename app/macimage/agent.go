package macimage

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"

	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/guest/wire"
)

func (m *Maker) readAgent() (program []byte, err error) {
	path := m.Agent
	if path == "" {
		path, err = home.Installed(wire.MacAgentFile)
	}
	if err == nil {
		program, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fault.New(fault.Unavailable, "A part of Belljar, %s, is missing.", wire.MacAgentFile).
			WithHint("Install Belljar again, or in a checkout run `make build`.").WithCause(err)
	}
	return program, nil
}

func digestOf(program []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(program)) }

// Outdated reports whether Update would change a macOS image.
func (m *Maker) Outdated(img *image.Image) bool {
	program, err := m.readAgent()
	return err == nil && digestOf(program) != img.Mac.Agent
}

// Update makes a new image of a base image, with this Belljar's agent. The old
// one stays as it is, for the sandboxes that pin it.
func (m *Maker) Update(ctx context.Context, base *image.Image, accepted bool, w Watcher) (*image.Image, error) {
	return m.run(ctx, base.Name, w, func(ctx context.Context, j *job) (*image.Image, error) {
		if digestOf(j.agent) == base.Mac.Agent {
			return base, nil
		}
		if base.Mac.Source != "" {
			if err := consent(accepted, fmt.Sprintf(mountWarning, base.Mac.Source), grantsNotice); err != nil {
				return nil, err
			}
		}
		return j.inWorkshop(ctx, func() (*image.Image, error) { return j.update(ctx, base) })
	})
}

func (j *job) update(ctx context.Context, base *image.Image) (*image.Image, error) {
	j.say("Checking that the image is unchanged", 10)
	password, err := base.AdminPassword()
	if err != nil {
		return nil, err
	}
	if err := j.launcher.CopyDisk(ctx, j.runtime, base.Disk(), j.editor.Bundle()); err != nil {
		return nil, err
	}
	switch clean, err := base.IsCopiedIn(ctx, j.editor.Bundle()); {
	case err != nil:
		return nil, err
	case !clean:
		return nil, fault.New(fault.Conflict, "The image %s has changed since it was set up, so its disk will not be mounted.", base.Name).
			WithHint("Set macOS up again.")
	}
	app, err := j.installAgent(ctx)
	if err != nil {
		return nil, err
	}
	return j.finish(ctx, app, base.Mac.Source, password)
}

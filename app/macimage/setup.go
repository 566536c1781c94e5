package macimage

import (
	"context"
	"crypto/rand"
	"strings"

	"belljar/app/image"
	"belljar/app/macimage/macdisk"
	"belljar/guest/wire"
)

// setUp turns the editor's bundle, which has never had the agent, into an image.
func (j *job) setUp(ctx context.Context, source string) (*image.Image, error) {
	app, err := j.installAgent(ctx)
	if err != nil {
		return nil, err
	}
	// It may have to be typed, and its alphabet has no 0 or 1.
	password := strings.ToLower(rand.Text()[:16])
	j.say("Making the accounts", 75)
	err = j.boot(ctx, "", func(ctx context.Context, g *guest) error {
		if _, err := g.status(ctx); err != nil {
			return err
		}
		return g.Guest().ProvisionMac(ctx, wire.MacProvision{AdminPassword: password})
	})
	if err != nil {
		return nil, err
	}
	j.say("Logging in for the first time", 80)
	err = j.boot(ctx, "", func(ctx context.Context, g *guest) error {
		_, err := g.await(ctx, hasDesktop)
		return err
	})
	if err != nil {
		return nil, err
	}
	return j.finish(ctx, app, source, password)
}

func (j *job) installAgent(ctx context.Context) (*macdisk.App, error) {
	j.say("Putting Belljar's agent in", installedPercent+1)
	app, err := j.editor.Sign(ctx, j.agent)
	if err != nil {
		return nil, err
	}
	return app, j.editor.Install(ctx, app)
}

// finish grants the permissions, and stores the image once they are proved.
func (j *job) finish(ctx context.Context, app *macdisk.App, source, password string) (*image.Image, error) {
	j.say("Granting the agent's permissions", 85)
	refused, err := j.editor.Grant(ctx, app)
	if err != nil {
		return nil, err
	}
	if refused != nil {
		j.Log.Warn("the agent's permissions could not be written to the disk", "error", refused)
	}
	status, err := j.prove(ctx, 88)
	if err == nil && !hasPermissions(status) && j.watcher.Present {
		if err = j.askForClicks(ctx, status, password); err == nil {
			status, err = j.prove(ctx, 94)
		}
	}
	if err != nil {
		return nil, err
	}
	if !hasPermissions(status) {
		return nil, lacksPermissions(status)
	}
	j.say("Storing the image", 97)
	return j.shop.Adopt(ctx, j.name, j.editor.Bundle(), image.Mac{OSVersion: status.OSVersion, Source: source, Agent: digestOf(j.agent)}, password)
}

// prove boots the bundle as a sandbox would be, with a new identity and no window.
func (j *job) prove(ctx context.Context, percent int) (status wire.MacStatus, err error) {
	j.say("Checking the accounts and the permissions", percent)
	err = j.boot(ctx, "", func(ctx context.Context, g *guest) (err error) {
		if status, err = g.await(ctx, hasDesktop); err == nil {
			err = g.checkAccounts(ctx)
		}
		if err == nil && hasPermissions(status) {
			err = g.Screen().Sync(ctx)
		}
		return err
	})
	return status, err
}

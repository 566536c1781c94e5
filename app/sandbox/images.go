package sandbox

import (
	"context"
	"slices"

	"belljar/app/client"
	"belljar/app/pull"
	"belljar/app/settings"
)

// withImage gives a request the one spelling of its image. A copy has its origin's, whatever its name means now.
func withImage(req client.CreateRequest, from *origin, config *settings.Config) (_ client.CreateRequest, err error) {
	if from == nil {
		req.Image, err = pull.Resolve(config, req.Image)
	}
	return req, err
}

// allowImages spells the images of a new record's sidecars, and refuses an agent
// any image that the owner has not agreed to.
func (m *Manager) allowImages(ctx context.Context, order Order, rec *record, config *settings.Config) error {
	if order.origin != nil {
		return nil
	}
	names := []string{rec.Image}
	for i, sidecar := range rec.Launch.Sidecars {
		name, err := pull.Resolve(config, sidecar.Image)
		if err != nil {
			return err
		}
		if rec.Launch.Sidecars[i].Image = name; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	m.mu.Lock()
	earlier, _ := m.retry(order.retry())
	m.mu.Unlock()
	if m.allowImage == nil || earlier != nil {
		return nil
	}
	if order.hasty {
		var stop context.CancelFunc
		ctx, stop = context.WithCancel(ctx)
		stop()
	}
	return m.allowImage(ctx, order.Caller, names...)
}

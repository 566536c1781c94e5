package sandbox

import (
	"context"
	"slices"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/launch"
	"belljar/app/machine"
	"belljar/app/registry"
	"belljar/app/settings"
	"belljar/hypervisor"
)

// sidecarImages gets the images of a record's sidecars, in their order.
// given is for the registry of the record's own image.
func (m *Manager) sidecarImages(ctx context.Context, rec record, given *client.Credentials, config *settings.Config, progress func(client.Progress)) ([]*image.Image, error) {
	var images []*image.Image
	for _, sidecar := range rec.Launch.Sidecars {
		req := machine.PlanRequest{Runtime: rec.Runtime, Image: sidecar.Image, Digest: sidecar.Digest, Policy: policy(config)}
		if own := registryOf(rec.Image); own != "" && own == registryOf(sidecar.Image) {
			req.Credentials = given
		}
		plan, err := m.launcher.Plan(ctx, req, progress)
		if err != nil {
			return nil, err
		}
		if plan.OS != string(hypervisor.Linux) {
			return nil, fault.New(fault.Invalid, "The image of the sidecar %s is not Linux.", sidecar.Name)
		}
		images = append(images, plan.Image)
	}
	return images, nil
}

func registryOf(name string) string {
	if ref, err := registry.Parse(name); err == nil && image.IsReference(name) {
		return ref.Context().RegistryStr()
	}
	return ""
}

// withSidecars is machineConfig with the disks of the record's sidecars.
func (m *Manager) withSidecars(ctx context.Context, rec record, plan machine.Plan, config *settings.Config) (machine.Config, error) {
	images, err := m.sidecarImages(ctx, rec, nil, config, func(client.Progress) {})
	c := m.machineConfig(rec, plan, config)
	c.Extra = launch.Disks(images)
	return c, err
}

// pinSidecars gets the sidecars' images, and records them before a disk is made on top of them.
func (s *Sandbox) pinSidecars(config *settings.Config) ([]*image.Image, error) {
	images, err := s.m.sidecarImages(s.life, s.record(), s.credentials, config, s.Report)
	if len(images) == 0 {
		return nil, err
	}
	return images, s.update(func(r *record) {
		r.Launch.Sidecars = slices.Clone(r.Launch.Sidecars)
		for i, img := range images {
			r.Launch.Sidecars[i].Digest = img.Digest
		}
	})
}

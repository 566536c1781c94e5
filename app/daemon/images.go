package daemon

import (
	"net/netip"

	"belljar/app/approvals"
	"belljar/app/gate"
	"belljar/app/image"
	"belljar/app/macimage"
	"belljar/app/pull"
)

// openPuller makes what gets images from registries.
func (d *daemon) openPuller(own netip.AddrPort, images *image.Store, desk *approvals.Desk) *pull.Puller {
	if err := images.Serves(d.home); err != nil {
		d.log.Warn("cannot write to the image store", "error", err)
	}
	return &pull.Puller{
		Images: images, Config: d.settings.Latest, Approvals: desk, Settings: d.settings, Log: d.log,
		Gate: func() *gate.Gate {
			return gate.New(gate.Options{Config: d.settings.Latest, OwnPorts: func() []int { return []int{int(own.Port())} }})
		},
	}
}

// openMacImages makes what sets macOS up.
func (d *daemon) openMacImages(puller *pull.Puller) *macimage.Maker {
	return macimage.New(macimage.Options{
		Backends: d.options.Backends, Images: puller.Images, Settings: d.settings, Log: d.log, Host: d.options.Mac, Agent: d.options.MacAgent,
		Gate: puller.Gate,
	})
}

package daemon

import (
	"net/netip"

	"belljar/app/gate"
	"belljar/app/image"
	"belljar/app/macimage"
)

// openMacImages makes what sets macOS up.
func (d *daemon) openMacImages(own netip.AddrPort, images *image.Store) *macimage.Maker {
	return macimage.New(macimage.Options{
		Backends: d.options.Backends, Images: images, Settings: d.settings, Log: d.log, Host: d.options.Mac, Agent: d.options.MacAgent,
		Gate: func() *gate.Gate {
			return gate.New(gate.Options{Config: d.settings.Latest, OwnPorts: func() []int { return []int{int(own.Port())} }})
		},
	})
}

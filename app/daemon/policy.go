package daemon

import (
	"net/netip"

	"belljar/app/approvals"
	"belljar/app/events"
	"belljar/app/gate"
	"belljar/app/policy"
	"belljar/app/secrets"
)

// openPolicy makes what holds sandboxes to their rules and secrets.
func (d *daemon) openPolicy(own netip.AddrPort, bus *events.Bus) (*policy.Keeper, error) {
	authority, err := gate.OpenAuthority(d.home.Dir())
	if err != nil {
		return nil, err
	}
	store, err := secrets.Open(d.home.Secrets(), d.settings, d.log)
	if err != nil {
		return nil, err
	}
	return policy.New(policy.Options{
		Authority: authority, OwnPorts: func() []int { return []int{int(own.Port())} },
		Secrets: store, Approvals: approvals.NewDesk(bus, d.settings.Latest), Settings: d.settings, Log: d.log,
	}), nil
}

package guestlink

import (
	"context"

	"belljar/app/fault"
	"belljar/guest/wire"
)

// DialGuest connects to a port in the guest. ctx bounds the call, not the tunnel.
// The caller limits how many are open.
func (l *Link) DialGuest(ctx context.Context, to wire.Endpoint) (*wire.Tunnel, error) {
	l.tunnels.Add(1)
	c, err := l.Begin(ctx, wire.OpConnect, to, nil)
	if err == nil && !c.detach() {
		err = context.Cause(ctx)
	}
	if err != nil {
		l.tunnels.Add(-1)
		if fault.Is(err, fault.Unsupported) {
			err = fault.New(fault.Unsupported, "The sandbox was started by an older Belljar, and takes no connections.").WithHint("Restart the sandbox.")
		}
		return nil, err
	}
	tunnel := wire.NewTunnel(c.stream)
	go func() {
		<-tunnel.Done()
		l.tunnels.Add(-1)
	}()
	return tunnel, nil
}

// StartSidecar returns once the sidecar's command runs.
func (l *Link) StartSidecar(ctx context.Context, sidecar wire.Sidecar) error {
	return l.do(ctx, wire.OpSidecar, sidecar, nil, shortAnswer)
}

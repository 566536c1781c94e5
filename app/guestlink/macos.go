package guestlink

import (
	"context"

	"belljar/guest/wire"
)

// ProvisionMac gives a macOS guest its accounts, and disables any others.
func (l *Link) ProvisionMac(ctx context.Context, p wire.MacProvision) error {
	return l.do(ctx, wire.OpMacProvision, p, nil, shortAnswer)
}

// MacStatus says how far a macOS guest is from being usable.
func (l *Link) MacStatus(ctx context.Context) (status wire.MacStatus, err error) {
	err = l.do(ctx, wire.OpMacStatus, nil, &status, shortAnswer)
	return status, err
}

// AskMacPermissions has macOS prompt for the agent's permissions.
func (l *Link) AskMacPermissions(ctx context.Context) error {
	return l.do(ctx, wire.OpMacAsk, nil, nil, shortAnswer)
}

package guestlink

import (
	"context"
	"slices"

	"belljar/guest/wire"
)

// WaitRefused returns once programs in the guest have been refused a change of
// protected config. The names are some of wire.Protected, each once.
func (l *Link) WaitRefused(ctx context.Context) ([]string, error) {
	known := wire.Protected()
	refused := bounded[string]{max: len(known)}
	err := l.do(ctx, wire.OpProtectWait, nil, &refused, shortAnswer)
	return slices.DeleteFunc(known, func(name string) bool { return err != nil || !slices.Contains(refused.items, name) }), err
}

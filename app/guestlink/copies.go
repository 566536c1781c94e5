package guestlink

import (
	"context"
	"crypto/rand"

	"belljar/guest/wire"
)

// Flush returns once the guest's files are on its disk.
func (l *Link) Flush(ctx context.Context) error {
	return l.do(ctx, wire.OpFlush, nil, nil, shortAnswer)
}

// Scrub has the guest fill the memory that it has freed with zeros.
func (l *Link) Scrub(ctx context.Context) error {
	return l.do(ctx, wire.OpScrub, nil, nil, shortAnswer)
}

// Renew gives a restored guest a stream secret and random numbers of its own.
func (l *Link) Renew(ctx context.Context) error { return l.renew(ctx, []byte(rand.Text())) }

// Reseed is Renew, but keeps the secret.
func (l *Link) Reseed(ctx context.Context) error { return l.renew(ctx, l.Secret()) }

func (l *Link) renew(ctx context.Context, secret []byte) error {
	renewal := wire.Renewal{Secret: secret, Entropy: make([]byte, 64)}
	_, _ = rand.Read(renewal.Entropy)
	if err := l.do(ctx, wire.OpRenew, renewal, nil, shortAnswer); err != nil {
		return err
	}
	l.secret.Store(&renewal.Secret)
	return nil
}

// Secret is what the guest expects at the start of a session.
func (l *Link) Secret() []byte { return *l.secret.Load() }

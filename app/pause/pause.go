// Package pause waits for a time, or for as long as a context lasts.
package pause

import (
	"context"
	"time"
)

// For returns nil after the period, or the context's error as soon as it has one.
func For(ctx context.Context, period time.Duration) error {
	select {
	case <-time.After(period):
	case <-ctx.Done():
	}
	return ctx.Err()
}

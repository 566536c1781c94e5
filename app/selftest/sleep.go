package selftest

import (
	"context"
	"errors"
	"time"
)

// AwaitSleep returns once this computer has slept and woken, which shows as a
// leap of the wall clock.
func AwaitSleep(ctx context.Context) error {
	for last := time.Now().Round(0); ; {
		select {
		case <-ctx.Done():
			return errors.New("the computer did not sleep")
		case <-time.After(time.Second):
		}
		now := time.Now().Round(0)
		if now.Sub(last) > 10*time.Second {
			return nil
		}
		last = now
	}
}

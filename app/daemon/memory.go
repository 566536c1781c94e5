package daemon

import (
	"context"
	"runtime/debug"
	"time"
)

// returnMemory hands back what a burst of screenshots or transfers left in the heap.
// Go would take minutes to, and the daemon spends most of its life idle.
func returnMemory(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(20 * time.Second):
			debug.FreeOSMemory()
		}
	}
}

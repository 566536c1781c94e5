package image

import (
	"context"

	"belljar/app/client"
	"belljar/hypervisor"
)

// Kernel returns the image whose kernel and modules a pulled image boots with.
func (s *Store) Kernel(ctx context.Context, progress func(client.Progress)) (*Image, error) {
	return s.Ensure(ctx, string(hypervisor.Linux), progress)
}

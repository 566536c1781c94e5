package machine

import (
	"context"

	"belljar/app/client"
	"belljar/hypervisor"
)

// Checks lists what each runtime needs of this computer, where it can tell.
func (l *Launcher) Checks(ctx context.Context) (checks []client.Check) {
	for _, b := range l.opts.Backends {
		if examiner, ok := b.(hypervisor.Examiner); ok {
			for _, c := range examiner.Examine(ctx, l.opts.Owner) {
				checks = append(checks, client.Check{Runtime: b.Name(), Name: c.Name, OK: c.OK, Detail: c.Detail, Hint: c.Hint})
			}
		}
	}
	return checks
}

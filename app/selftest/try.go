package selftest

import (
	"context"
	"errors"
	"strings"
	"time"

	"belljar/hypervisor/conformance"
)

const trialTimeout = 5 * time.Minute

// untried is the error of a trial that cannot be made here.
type untried string

func (u untried) Error() string { return string(u) }

// try runs and reports one case of the self-test's own. A trial returns what it saw.
func (t tester) try(ctx context.Context, runtime, name string, trial func(context.Context) (string, error)) Case {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	began, c := time.Now(), Case{Name: name, Outcome: conformance.Passed}
	seen, err := trial(ctx)
	if _, skipped := errors.AsType[untried](err); skipped {
		c.Outcome = conformance.Skipped
	} else if err != nil {
		c.Outcome = conformance.Failed
	}
	c.Detail, c.TookMS = t.mask(strings.TrimSpace(errorText(err)+"\n"+seen)), time.Since(began).Milliseconds()
	t.Finished(runtime, c)
	return c
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

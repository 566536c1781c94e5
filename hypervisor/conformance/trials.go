package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"belljar/guest/wire"
	"belljar/hypervisor"
)

// Trials are harder cases, for what is not known about Apple's framework. What
// they measure is in their results' Detail. They need a Linux guest, and a back
// end whose Reap kills the process of a running machine.
type Trials struct {
	// Redials is how often the stream is opened again, and DiskMB how much is written.
	Redials, DiskMB int
	// Sleep, if set, returns once the host has slept and woken.
	Sleep func(context.Context) error
}

// The names of the trials.
const (
	EarlyDialTrial = "is dialled from the moment it starts"
	DiskTrial      = "reads back a large file from its disk"
	RedialTrial    = "opens the stream again and again"
	PauseTrial     = "has its clock set after a pause"
	SleepTrial     = "has its clock set after the host's sleep"
	KillTrial      = "starts again after its process is killed"
	RebootTrial    = "ends when it reboots"
)

// trials run before the last case.
var trials = []testCase{
	{EarlyDialTrial, dialsEarly},
	{DiskTrial, rereadsDisk},
	{RedialTrial, redialsOften},
	{PauseTrial, outlastsPause},
	{SleepTrial, outlastsSleep},
	{KillTrial, restartsAfterKill},
	{RebootTrial, endsAtReboot},
}

func dialsEarly(ctx context.Context, r *rig) error {
	r.discard()
	err := r.ensure(ctx)
	r.note = fmt.Sprintf("The tries that failed, by their error: %v.", r.failedDials)
	return err
}

func rereadsDisk(ctx context.Context, r *rig) error {
	return r.expect(ctx, true, fmt.Sprintf(`written=$(head -c %dM /dev/urandom | tee /var/large | cksum) && sync &&
		[ "$written" = "$(dd if=/var/large iflag=direct bs=1M status=none | cksum)" ] && rm /var/large`, r.Trials.DiskMB), "")
}

// redialsOften shows whether closing one connection harms the next.
func redialsOften(ctx context.Context, r *rig) error {
	if err := r.ensure(ctx); err != nil {
		return err
	}
	failures := map[string]int{}
	for i := range r.Trials.Redials {
		r.disconnect()
		err := r.connect(ctx)
		if err == nil {
			err = r.ask(ctx, wire.OpPing, nil, nil)
		}
		if err != nil {
			return fmt.Errorf("connection %d: %w", i+1, err)
		}
		for text, n := range r.failedDials {
			if failures[text] += n; strings.Contains(text, "bad file descriptor") {
				return fmt.Errorf("connection %d: %s", i+1, text)
			}
		}
	}
	r.note = fmt.Sprintf("%d connections. The tries that failed, by their error: %v.", r.Trials.Redials, failures)
	return nil
}

func outlastsPause(ctx context.Context, r *rig) error {
	return r.outlasts(ctx, func(ctx context.Context) error {
		return r.whilePaused(ctx, func() error {
			time.Sleep(3 * time.Second)
			return nil
		})
	})
}

func outlastsSleep(ctx context.Context, r *rig) error {
	if r.Trials.Sleep == nil {
		return skip("it was not asked for: run `belljar selftest --sleep`")
	}
	return r.outlasts(ctx, r.Trials.Sleep)
}

// outlasts checks that the agent answers after a gap, and that its clock can be put right.
func (r *rig) outlasts(ctx context.Context, gap func(context.Context) error) error {
	if _, err := r.setClock(ctx); err != nil {
		return err
	}
	if err := gap(ctx); err != nil {
		return err
	}
	r.note = "The stream survived."
	if r.ask(ctx, wire.OpPing, nil, nil) != nil {
		r.note = "The stream had to be opened again."
		r.disconnect()
		if err := r.connect(ctx); err != nil {
			return err
		}
	}
	lag, lagErr := r.clockLag(ctx)
	left, err := r.setClock(ctx)
	r.note += fmt.Sprintf(" The clock was %v behind, and %v once set.", lag, left)
	if err = cmp.Or(lagErr, err); err == nil && left.Abs() > 2*time.Second {
		err = fmt.Errorf("the clock is still %v behind", left)
	}
	return err
}

func (r *rig) setClock(ctx context.Context) (lag time.Duration, err error) {
	if err := r.ensure(ctx); err != nil {
		return 0, err
	}
	if err := r.ask(ctx, wire.OpConfigure, wire.Configure{UnixNano: time.Now().UnixNano()}, nil); err != nil {
		return 0, err
	}
	return r.clockLag(ctx)
}

func (r *rig) clockLag(ctx context.Context) (time.Duration, error) {
	printed, err := r.exec(ctx, wire.Exec{Argv: []string{"date", "+%s%N"}})
	if err != nil {
		return 0, err
	}
	nanos, err := strconv.ParseInt(strings.TrimSpace(printed), 10, 64)
	return time.Since(time.Unix(0, nanos)).Round(10 * time.Millisecond), err
}

func restartsAfterKill(ctx context.Context, r *rig) error {
	if err := r.ensure(ctx); err != nil {
		return err
	}
	began := time.Now()
	if err := r.Backend.Reap(ctx, r.spec.Owner); err != nil {
		return err
	}
	if err := r.ends(ctx, hypervisor.Crashed); err != nil {
		return err
	}
	freed := time.Since(began)
	err := r.ensure(ctx)
	r.note = fmt.Sprintf("It had ended after %v, and answered again after %v.", freed.Round(time.Millisecond), time.Since(began).Round(time.Millisecond))
	return err
}

// endsAtReboot attaches the console's log.
func endsAtReboot(ctx context.Context, r *rig) error {
	if err := r.ensure(ctx); err != nil {
		return err
	}
	m := r.machine
	if _, err := r.exec(ctx, wire.Exec{Command: "echo b >/proc/sysrq-trigger", Root: true}); err == nil {
		return errors.New("the guest did not reboot")
	}
	if err := r.ends(ctx, hypervisor.PoweredOff); err != nil {
		return err
	}
	r.note = "The console's log follows.\n" + m.Wait().Log
	return nil
}

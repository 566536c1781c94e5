package bench

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"slices"
	"time"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/pause"
	"belljar/app/settings"
)

const (
	coldRounds = 3
	warmRounds = 9
	pageRounds = 3
	poolRounds = 9
	// within is the ratio of a figure that may be one and a half times its baseline.
	within = 0.67
	// lull lets what the last round left behind come to rest.
	lull     = 500 * time.Millisecond
	poolName = "bench"
)

// starts holds the milliseconds from each request to a first screenshot and
// command, and then to a page in the browser.
type starts struct{ first, page []float64 }

// measureStarts has the daemon to itself, and uses the default image.
func measureStarts(ctx context.Context, l *lab) ([]Result, error) {
	// The lab's first sandbox has read the image into the host's cache.
	if err := l.Delete(ctx, l.id); err != nil {
		return nil, err
	}
	var cold, warm starts
	for i := range coldRounds {
		l.say("Timing cold starts", 5+8*i)
		if err := l.timeStart(ctx, &cold, client.StartedCold, true); err != nil {
			return nil, err
		}
	}
	l.say("Making the template", 30)
	started, err := l.prepare(ctx)
	if err != nil {
		return nil, err
	}
	l.say("Timing default starts", 45)
	var floor []float64
	for i := range warmRounds {
		if started == client.StartedWarm {
			ms, err := l.timeFloor(ctx)
			if floor = append(floor, ms); err != nil {
				return nil, fmt.Errorf("timing a bare restore: %w", err)
			}
		} else if err := pause.For(ctx, spareTime); err != nil {
			return nil, err
		}
		if err := l.timeStart(ctx, &warm, started, i < pageRounds); err != nil {
			return nil, err
		}
	}
	results := []Result{faster("create_vs_cold", median(warm.first), median(cold.first), 15)}
	if floor != nil {
		results = append(results, faster("create_vs_floor", median(warm.first), median(floor), within))
	}
	l.say("Timing a pool", 60)
	pooled, err := l.timePool(ctx)
	if err != nil {
		return nil, err
	}
	results = append(results, pooled, faster("page_vs_cold", median(warm.page), median(cold.page), 5))
	if floor == nil {
		return results, nil
	}
	copies, err := measureCopies(ctx, l, median(cold.first))
	return append(results, copies...), err
}

// spareTime is enough for a spare to boot and open its browser, with hardware virtualization.
const spareTime = 20 * time.Second

// prepare turns templates on, waits for one, and says how a default create starts from then on.
func (l *lab) prepare(ctx context.Context) (started string, err error) {
	if err := settings.Unset(home.Home(l.home).Config(), settings.Templates.Key); err != nil {
		return "", err
	}
	first, err := l.Create(ctx, client.CreateRequest{})
	if err == nil {
		err = cmp.Or(pause.For(ctx, lull), l.Delete(ctx, first.ID))
	}
	if err != nil {
		return "", err
	}
	if !slices.Contains(first.Capabilities, "fork") {
		return "", nil
	}
	await := func(what string, done func(client.Template) bool) error {
		return until(ctx, what, func() (bool, error) {
			list, err := l.Templates(ctx)
			return err == nil && len(list.Templates) == 1 && done(list.Templates[0]), err
		})
	}
	if err := await("the template", func(t client.Template) bool { return t.Ready }); err != nil {
		return "", err
	}
	return client.StartedWarm, await("its browser to settle", func(t client.Template) bool { return t.Settled })
}

// timeStart adds one round to into. The sandbox must start as expected, unless that is empty.
func (l *lab) timeStart(ctx context.Context, into *starts, expected string, withPage bool) error {
	began, err := l.begin(ctx, expected, client.CreateRequest{Cold: expected == client.StartedCold, Network: &client.Network{
		Allow: []string{passedHost}, Hosts: map[string]string{passedHost + ":443": l.origin.secure.Addr().String()},
	}})
	if err != nil {
		return err
	}
	into.first = append(into.first, millisecondsSince(began))
	if withPage {
		if err := l.showPage(ctx); err != nil {
			return err
		}
		into.page = append(into.page, millisecondsSince(began))
	}
	return l.Delete(ctx, l.id)
}

// begin makes the lab's sandbox and uses it once. It returns the time of the request.
func (l *lab) begin(ctx context.Context, expected string, req client.CreateRequest) (time.Time, error) {
	if err := pause.For(ctx, lull); err != nil {
		return time.Time{}, err
	}
	began := time.Now()
	sandbox, err := l.Create(ctx, req)
	if err != nil {
		return began, err
	}
	if l.id = sandbox.ID; expected != "" && sandbox.Started != expected {
		return began, fmt.Errorf("a sandbox's start was %q, not %q", sandbox.Started, expected)
	}
	return began, l.firstUse(ctx)
}

func (l *lab) firstUse(ctx context.Context) error {
	if _, err := l.Screenshot(ctx, l.id, client.ScreenshotOptions{}); err != nil {
		return err
	}
	_, err := l.run(ctx, firstCommand)
	return err
}

const firstCommand = "true"

// showPage returns when a page from the origin, fetched over TLS, is on the screen.
func (l *lab) showPage(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	open := client.Action{Type: client.ActionOpen, Target: "https://" + passedHost + "/red"}
	answer, err := l.Act(ctx, l.id, client.ActionsRequest{Actions: []client.Action{open}})
	if err == nil {
		err = answer.Err()
	}
	if err != nil {
		return err
	}
	for {
		shot, err := l.Screenshot(ctx, l.id, client.ScreenshotOptions{Region: "600,400,1,1"})
		if err != nil {
			return fmt.Errorf("waiting for the page: %w", err)
		}
		if colour, err := colourAt(shot, image.Point{}); err != nil || colour == red {
			return err
		}
		_ = pause.For(ctx, 50*time.Millisecond) // If ctx has ended, the next call says so.
	}
}

// timePool compares a claim with the same use of that sandbox once it has been running for a while.
func (l *lab) timePool(ctx context.Context) (Result, error) {
	full := func() error {
		return until(ctx, "the pool to fill", func() (bool, error) {
			pool, err := l.Pool(ctx, poolName)
			return err == nil && pool.Ready == 1, err
		})
	}
	if _, err := l.SetPool(ctx, poolName, client.PoolRequest{Size: 1}); err != nil {
		return Result{}, err
	}
	if err := full(); err != nil {
		return Result{}, err
	}
	var claimed, running []float64
	for range poolRounds {
		began, err := l.begin(ctx, client.StartedPool, client.CreateRequest{Pool: poolName})
		if claimed = append(claimed, millisecondsSince(began)); err != nil {
			return Result{}, err
		}
		if err := cmp.Or(full(), pause.For(ctx, lull)); err != nil {
			return Result{}, err
		}
		began = time.Now()
		err = l.firstUse(ctx)
		running = append(running, millisecondsSince(began))
		if err := cmp.Or(err, l.Delete(ctx, l.id)); err != nil {
			return Result{}, err
		}
	}
	return faster("pool_vs_running", median(claimed), median(running), within), l.DeletePool(ctx, poolName)
}

func millisecondsSince(t time.Time) float64 { return time.Since(t).Seconds() * 1000 }

package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"belljar/app/fault"
	"belljar/app/home"
)

const (
	// glanceTime outlasts a client that takes the lock only to see if it is free.
	glanceTime = 500 * time.Millisecond
	// handoverTime outlasts a daemon that is shutting its sandboxes down.
	handoverTime = time.Minute
)

// endpoint is the format of endpoint.json.
type endpoint struct {
	Version int    `json:"version"`
	URL     string `json:"url"`
	PID     int    `json:"pid"`
}

const endpointVersion = 1

func writeEndpoint(h home.Home, url string) error {
	if err := home.WriteJSON(h.Endpoint(), endpoint{Version: endpointVersion, URL: url, PID: os.Getpid()}); err != nil {
		return home.WriteFailure(err)
	}
	return nil
}

// lockHome makes this the home's only daemon. The OS drops the lock however the
// process ends. A holder with no endpoint.json is starting or quitting, and is
// waited for.
func lockHome(ctx context.Context, h home.Home) (unlock func(), err error) {
	if err := h.Create(); err != nil {
		return nil, err
	}
	lock := flock.New(h.Lock())
	for began := time.Now(); ; {
		try, cancel := context.WithTimeout(ctx, glanceTime)
		locked, err := lock.TryLockContext(try, 10*time.Millisecond)
		cancel()
		if locked {
			break
		}
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return nil, fmt.Errorf("locking Belljar's home folder: %w", err)
		}
		if err := otherDaemon(h, time.Since(began)); err != nil {
			return nil, err
		}
	}
	unlock = func() { _ = lock.Close() }
	// What a killed daemon left must not pass for this one's.
	if err := home.Remove(h.Endpoint()); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func otherDaemon(h home.Home, waited time.Duration) error {
	const hint = "Use that one, end it with `belljar quit`, or set BELLJAR_HOME to another folder."
	var other endpoint
	if home.ReadJSON(h.Endpoint(), endpointVersion, &other) == nil {
		return fault.New(fault.Conflict, "Belljar is already running for this home, at %s (process %d).", other.URL, other.PID).WithHint(hint)
	}
	if waited > handoverTime {
		return fault.New(fault.Conflict, "Belljar is already running for this home.").WithHint(hint)
	}
	return nil
}

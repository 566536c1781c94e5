package client

import (
	"context"
	"errors"
	"net"
	"time"
)

// Options say which daemon [Connect] finds, and as whom.
type Options struct {
	// Home is the daemon's folder. The default is BELLJAR_HOME, or else
	// "belljar" in the OS's per-user data folder.
	Home string
	// Agent selects the agent token instead of the owner's.
	Agent bool
	// Token, if set, is used instead of either.
	Token string
	// Start starts a daemon if none runs. It outlives this program.
	Start bool
	// Executable is the belljar program to start. The default is the one beside
	// this program, or else the one on PATH.
	Executable string
}

const (
	connectTimeout = 2 * time.Minute
	healthTimeout  = 20 * time.Second
	pollInterval   = 20 * time.Millisecond
)

// Connect returns a client of the home's daemon. If there is none and
// options.Start is false, the error wraps [ErrNotRunning]. So do the errors of
// later calls once that daemon has gone: connect again to reach the next.
func Connect(ctx context.Context, options Options) (*Client, error) {
	home, err := findHome(options.Home)
	if err != nil {
		return nil, err
	}
	bounded, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	e, err := home.find(bounded)
	if errors.Is(err, ErrNotRunning) && options.Start {
		e, err = home.start(bounded, options.Executable)
	}
	if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		err = home.noAnswer()
	}
	if err != nil {
		return nil, err
	}
	if options.Token != "" {
		return home.client(e, options.Token), nil
	}
	token, err := home.token(options.Agent)
	if err != nil {
		return nil, err
	}
	return home.client(e, token), nil
}

// find returns the endpoint of the home's daemon once it answers. One that holds
// the home but does not listen is on its way up or down, and is waited for.
func (h homeDir) find(ctx context.Context) (endpoint, error) {
	for h.occupied() {
		e := h.recorded()
		if e.Version > endpointVersion {
			return e, &Error{Code: CodeUnsupported, Detail: "The running daemon is a newer version of Belljar.", Hint: "Update this program."}
		}
		if h.current(e) {
			if err := h.greet(ctx, e); !errors.Is(err, ErrNotRunning) && h.current(e) {
				return e, err
			}
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return e, err
		}
	}
	return endpoint{}, notRunning()
}

func (h homeDir) greet(ctx context.Context, e endpoint) error {
	c := h.client(e, "")
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	_, err := c.Health(ctx)
	return err
}

// client makes every new connection prove that the daemon still runs, for
// another program may take its port at any time after it ends.
func (h homeDir) client(e endpoint, token string) *Client {
	c := newClient(e.URL, token, func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if h.current(e) {
			return conn, err
		}
		if err == nil {
			_ = conn.Close()
		}
		return nil, notRunning()
	})
	c.gone = func() bool { return !h.occupied() || h.replaced(e) }
	return c
}

// replaced reports whether a later daemon has taken over from the one at e.
func (h homeDir) replaced(e endpoint) bool {
	now := h.recorded()
	return now != endpoint{} && now != e
}

func notRunning() *Error {
	return &Error{Code: CodeUnavailable, Detail: "Belljar is not running.", Hint: "`belljar up` or `belljar serve` starts it.", cause: ErrNotRunning}
}

func (h homeDir) noAnswer() *Error {
	return &Error{
		Code:   CodeUnavailable,
		Detail: "Belljar's daemon is running but does not answer.",
		Hint:   "See the logs in " + h.path("logs") + ". To start afresh, end the belljar serve process.",
	}
}

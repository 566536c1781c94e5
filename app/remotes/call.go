package remotes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

// The headers by which daemons know each other.
const (
	// RelayHeader marks a call from another daemon. Its answer leaves out the
	// machines that are attached in turn, so that no call goes round in a circle.
	RelayHeader = "Belljar-Relayed"
	// RoleHeader, in that answer, says what the token is.
	RoleHeader = "Belljar-Role"
)

// Call is one request to a machine.
type Call struct {
	Method string
	// Path is escaped, and may have a query.
	Path   string
	Header http.Header
	Body   io.Reader
	// Length is that of Body, where net/http cannot tell.
	Length int64
	// Link, if set, is sent in place of the seat's token.
	Link string
	// Lasting keeps a call that has been answered open while the machine is silent.
	Lasting bool
}

// Reader takes a successful answer. ctx ends with the call.
type Reader func(ctx context.Context, resp *http.Response) error

func ignore(context.Context, *http.Response) error { return nil }

// pingCall is a list that has nothing in it.
var pingCall = Call{Method: http.MethodGet, Path: "/v1/sandboxes?label=belljar-ping"}

func (s *Seat) ping(ctx context.Context) error {
	return s.machine.briefly(ctx, func(ctx context.Context) error {
		if err := s.await(ctx); err != nil {
			return err
		}
		return s.send(ctx, pingCall, func(_ context.Context, resp *http.Response) error { return s.Decode(resp.Body, new(struct{})) })
	})
}

// Do makes a call, which lasts for as long as the machine answers at all.
func (s *Seat) Do(ctx context.Context, call Call, read Reader) error {
	if s.machine.knownSilent() != nil {
		if err := s.ping(ctx); err != nil {
			return err
		}
	}
	if err := s.await(ctx); err != nil {
		return err
	}
	return s.send(ctx, call, read)
}

// send needs the seat's token.
func (s *Seat) send(ctx context.Context, call Call, read Reader) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	endWith := func(bound context.Context) func() bool {
		return context.AfterFunc(bound, func() { cancel(context.Cause(bound)) })
	}
	defer endWith(s.life)()
	outlast := endWith(s.machine.reachable())
	defer outlast()

	req, err := http.NewRequestWithContext(ctx, call.Method, s.machine.URL+call.Path, call.Body)
	if err = cmp.Or(context.Cause(s.life), err); err != nil {
		return err
	}
	if call.Header != nil {
		req.Header = call.Header
	}
	req.ContentLength = cmp.Or(call.Length, req.ContentLength)
	req.Header.Set("Authorization", "Bearer "+cmp.Or(call.Link, s.token))
	req.Header.Set(RelayHeader, "1")
	resp, err := s.machine.transport.RoundTrip(req)
	if err != nil {
		return cmp.Or(context.Cause(ctx), s.unreachable(err))
	}
	defer resp.Body.Close()
	if call.Lasting {
		outlast()
	}
	if resp.StatusCode/100 == 2 || resp.StatusCode == http.StatusSwitchingProtocols && req.Header.Get("Upgrade") != "" {
		err = read(ctx, resp)
	} else {
		err = s.refusal(resp, call.Link != "")
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// fetch sends in, unless it is nil, and decodes the answer into out.
func (s *Seat) fetch(ctx context.Context, call Call, in, out any) error {
	if in != nil {
		data, err := json.Marshal(in)
		if err != nil {
			return err
		}
		call.Body = bytes.NewReader(data)
	}
	return s.Do(ctx, call, func(_ context.Context, resp *http.Response) error { return s.Decode(resp.Body, out) })
}

// Decode reads one JSON value of a machine's.
func (s *Seat) Decode(body io.Reader, into any) error {
	config := s.machine.registry.Settings.Latest()
	capped := &io.LimitedReader{R: body, N: int64(settings.RemoteListBytes.In(config))}
	switch err := json.NewDecoder(capped).Decode(into); {
	case err == nil:
		return nil
	case capped.N == 0:
		return settings.RemoteListBytes.Exceeded(config, "The size of the answer of the machine "+s.machine.Name)
	default:
		return s.garbled(err)
	}
}

// unreachable keeps the machine's address from agents.
func (s *Seat) unreachable(err error) error {
	if f, ok := errors.AsType[*fault.Error](err); ok {
		return f
	}
	f := s.machine.silence().WithCause(err)
	if s.Caller.Owner {
		return fault.New(f.Code, "The machine %s does not answer (%.200s).", s.machine.Name, err.Error()).WithHint("%s", f.Hint)
	}
	return f
}

func (s *Seat) garbled(cause error) error {
	return fault.New(fault.Unavailable, "The answer of the machine %s is not one of Belljar's.", s.machine.Name).
		WithHint("Check its address, and whether that is http or https.").WithCause(cause)
}

// Refusal is the cause of an error that a machine answered with.
type Refusal struct {
	Status int
	Header http.Header
}

func (r *Refusal) Error() string { return "another machine answered " + http.StatusText(r.Status) }

// How an older daemon refuses a tunnel, and a route that came after it. Its hints would mislead here.
const (
	wrongHost = "The request's Host is not this daemon's address."
	noRoute   = "There is no route "
)

// refusal says whose words it passes on.
func (s *Seat) refusal(resp *http.Response, byLink bool) error {
	var e client.Error
	name := s.machine.Name
	if err := s.Decode(resp.Body, &e); err != nil || e.Code == "" || resp.StatusCode/100 != 4 && resp.StatusCode/100 != 5 {
		return s.garbled(err)
	}
	code := fault.Code(e.Code)
	switch {
	// Passed on, a 401 would say that the caller's token for this daemon is wrong.
	case code == fault.Unauthorized && !byLink && s.Caller.Owner:
		return fault.New(fault.Unavailable, "The machine %s does not take the token.", name).WithHint(tokenHint)
	case code == fault.Unauthorized && !byLink:
		return fault.New(fault.Forbidden, "The machine %s has revoked this agent's token.", name).
			WithHint("The owner can take it back from agents, and offer it again, with `belljar remote update`.")
	case e.Detail == wrongHost:
		return fault.New(fault.Unavailable, "The Belljar on %s is an older one, which takes a tunnel only from the port number that it listens on.", name).
			WithHint("Update Belljar there, or use that number at both ends: `ssh -L PORT:127.0.0.1:PORT`.")
	case code == fault.NotFound && strings.HasPrefix(e.Detail, noRoute):
		return fault.New(fault.Unsupported, "The Belljar on %s is an older one, which cannot do that.", name).WithHint("Update Belljar there.")
	case code.Status() == 0:
		code = fault.Unavailable
	}
	return fault.New(code, "On %s: %.4000s", name, e.Detail).WithHint("%.1000s", e.Hint).WithCause(&Refusal{resp.StatusCode, resp.Header})
}

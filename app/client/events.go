package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/tmaxmax/go-sse"
)

const (
	maxEventBytes     = 16 << 20
	reconnectAttempts = 5
	reconnectPause    = 50 * time.Millisecond // doubles with each attempt
)

// EventStream yields the daemon's events in order.
type EventStream struct {
	events chan Event
	stop   context.CancelFunc
	// err is set before events is closed.
	err error
}

// Events returns once it is listening, so a listing made afterwards misses
// nothing. The stream ends with ctx.
func (c *Client) Events(ctx context.Context) (*EventStream, error) {
	return c.EventsAfter(ctx, "")
}

// EventsAfter is like [Client.Events], but begins with the events that followed
// the one with the given ID.
func (c *Client) EventsAfter(ctx context.Context, id string) (*EventStream, error) {
	return c.events(ctx, id, nil)
}

// EventsAnswering is like [Client.Events], and tells the daemon that a person is
// there to answer approvals: while it is open, a connection to a new host waits
// for the answer instead of being refused. It needs the owner token.
func (c *Client) EventsAnswering(ctx context.Context) (*EventStream, error) {
	return c.events(ctx, "", url.Values{"answering": {"true"}})
}

func (c *Client) events(ctx context.Context, id string, query url.Values) (*EventStream, error) {
	ctx, stop := context.WithCancel(ctx)
	s := &EventStream{events: make(chan Event), stop: stop}
	f := &follower{client: c, query: query, lastID: id, events: s.events}
	body, err := f.connect(ctx)
	if err != nil {
		stop()
		return nil, err
	}
	go func() {
		defer close(s.events)
		s.err = f.follow(ctx, body)
	}()
	return s, nil
}

// Next waits for an event. A dropped connection is taken up where it broke off;
// if events may have been lost, one of type [EventReset] says so. An error is
// final: the daemon is gone, the token was revoked or the context ended.
func (s *EventStream) Next() (Event, error) {
	event, ok := <-s.events
	if !ok {
		return Event{}, s.err
	}
	return event, nil
}

// Close ends the stream. It may be called while Next waits.
func (s *EventStream) Close() { s.stop() }

// follower carries events from one connection after another to a channel.
type follower struct {
	client *Client
	query  url.Values
	lastID string
	events chan<- Event
}

func (f *follower) connect(ctx context.Context) (io.ReadCloser, error) {
	header := http.Header{"Accept": {"text/event-stream"}}
	if f.lastID != "" {
		header.Set("Last-Event-ID", f.lastID)
	}
	resp, err := f.client.open(ctx, request{method: http.MethodGet, path: "/v1/events", query: f.query, header: header})
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

func (f *follower) follow(ctx context.Context, body io.ReadCloser) error {
	for {
		err := f.relay(ctx, body)
		if err != nil {
			return err
		}
		if body, err = f.reconnect(ctx); err != nil {
			return err
		}
		if f.lastID == "" {
			// There was no place to resume from.
			f.deliver(ctx, Event{Type: EventReset, Time: time.Now()})
		}
	}
}

// relay returns nil when the connection ends, however it does.
func (f *follower) relay(ctx context.Context, body io.ReadCloser) error {
	defer body.Close()
	for message, err := range readEvents(body) {
		if err != nil {
			break
		}
		if message.LastEventID != "" {
			f.lastID = message.LastEventID
		}
		if message.Data == "" {
			continue
		}
		event, err := decode[Event]([]byte(message.Data))
		if err != nil {
			return err
		}
		f.deliver(ctx, *event)
	}
	return ctx.Err()
}

func (f *follower) deliver(ctx context.Context, event Event) {
	select {
	case f.events <- event:
	case <-ctx.Done():
	}
}

func (f *follower) reconnect(ctx context.Context) (body io.ReadCloser, err error) {
	for attempt := range reconnectAttempts {
		if err := sleep(ctx, reconnectPause<<attempt); err != nil {
			return nil, err
		}
		body, err = f.connect(ctx)
		if !IsCode(err, CodeUnavailable) || errors.Is(err, ErrNotRunning) {
			break
		}
	}
	return body, err
}

func readEvents(r io.Reader) func(func(sse.Event, error) bool) {
	return sse.Read(r, &sse.ReadConfig{MaxEventSize: maxEventBytes})
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

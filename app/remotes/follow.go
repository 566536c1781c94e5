package remotes

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/tmaxmax/go-sse"

	"belljar/app/client"
	"belljar/app/pause"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/app/tokens"
)

const reconnectPause = time.Second

// Answering tells the machines that a person is here to answer approvals, until leave is called.
func (r *Registry) Answering() (leave func()) {
	count := func(change int) {
		r.mu.Lock()
		defer r.mu.Unlock()
		was := r.answerers > 0
		if r.answerers += change; was != (r.answerers > 0) {
			r.endMood()
			r.mood, r.endMood = context.WithCancel(context.Background())
		}
	}
	count(1)
	return func() { count(-1) }
}

// answering holds until mood ends. It is false for a seat that cannot answer.
func (s *Seat) answering() (answering bool, mood context.Context) {
	if !s.Owner() {
		return false, context.Background()
	}
	r := s.machine.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.answerers > 0, r.mood
}

// follow passes the machine's events on to the seat's caller, for as long as the seat
// lasts. A reset tells it when they start and when they break off.
func (s *Seat) follow() {
	var lastID string
	for connected := false; s.life.Err() == nil; {
		call := Call{Method: http.MethodGet, Path: "/v1/events", Header: http.Header{"Last-Event-Id": {lastID}}}
		answering, mood := s.answering()
		if answering {
			call.Path += "?answering=true"
		}
		ctx, leave := sandbox.Within(s.life, mood)
		_ = s.send(ctx, call, func(ctx context.Context, resp *http.Response) error { // Lists say what is wrong.
			if connected = true; lastID == "" {
				s.publish(client.Event{Type: client.EventReset})
			}
			s.relayEvents(ctx, resp, &lastID)
			return nil
		})
		leave()
		if mood.Err() != nil {
			continue
		}
		if connected {
			s.publish(client.Event{Type: client.EventReset})
		}
		connected, lastID = false, ""
		_ = pause.For(s.life, reconnectPause)
	}
}

func (s *Seat) relayEvents(ctx context.Context, resp *http.Response, lastID *string) {
	config := s.machine.registry.Settings.Latest()
	for message, err := range sse.Read(resp.Body, &sse.ReadConfig{MaxEventSize: settings.RemoteEventBytes.In(config)}) {
		if err != nil {
			return
		}
		if validName.MatchString(message.LastEventID) {
			*lastID = message.LastEventID
		}
		var event client.Event
		if json.Unmarshal([]byte(message.Data), &event) == nil && s.adoptEvent(&event) {
			s.publish(event)
		}
		// A flood must not push this computer's own events out of the log.
		if pause.For(ctx, time.Second/time.Duration(settings.RemoteEventsPerS.In(config))) != nil {
			return
		}
	}
}

func (s *Seat) publish(event client.Event) {
	event.Location = s.Location()
	s.machine.registry.Events.Publish(event, func(c *tokens.Caller) bool { return c == s.Caller })
}

// adoptEvent reports whether an event is whole, and the machine's own.
func (s *Seat) adoptEvent(e *client.Event) bool {
	if e.Location != "" || e.Sandbox != nil && !s.adoptSandbox(e.Sandbox) || e.Approval != nil && !s.adoptApproval(e.Approval) {
		return false
	}
	switch e.Type {
	case client.EventPhase, client.EventProgress, client.EventDeleted:
		return e.Sandbox != nil
	case client.EventApproval, client.EventApprovalDone:
		return e.Approval != nil && s.Caller.Owner
	case client.EventAlert:
		return e.Sandbox != nil && e.Alert != nil && s.Caller.Owner
	}
	return e.Type == client.EventReset || e.Type == client.EventCheckpoint
}

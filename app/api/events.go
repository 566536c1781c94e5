package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/events"
)

// heartbeat keeps clients with a read time-out from giving up on a quiet stream.
const heartbeat = 15 * time.Second

func (s *Server) registerEvents() {
	s.handle(anyToken, huma.Operation{
		OperationID: "events", Method: http.MethodGet, Path: "/v1/events", Tags: []string{"Sandboxes"},
		Summary:     "Follow the sandboxes that you can see",
		Description: "Server-sent events, each named by its type. One of type reset means that some were missed: list again.",
		Parameters: []*huma.Param{{
			Name: "Last-Event-ID", In: "header", Description: "Start with the events that followed this one.",
			Schema: &huma.Schema{Type: huma.TypeString},
		}, {
			Name: "answering", In: "query", Description: "Owner only. While the stream is open, connections to new hosts wait for an answer.",
			Schema: &huma.Schema{Type: huma.TypeBoolean},
		}},
		Responses: map[string]*huma.Response{"200": {Description: "The data of each event", Content: content[client.Event](s, "text/event-stream")}},
	}, s.streamEvents)
}

func (s *Server) streamEvents(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	caller := callerOf(ctx)
	reader := s.Events.After(r.Header.Get("Last-Event-ID"), caller)
	answering, err := strconv.ParseBool(cmp.Or(r.URL.Query().Get("answering"), "false"))
	if err != nil {
		return invalidf("The value of answering must be true or false.")
	}
	if answering {
		if err := requireOwner(ctx, "answering"); err != nil {
			return err
		}
		defer s.Policy.Approvals.Listen()()
		if !passOf(ctx).relayed {
			defer s.Remotes.Answering()()
		}
	}
	s.seats(ctx) // Each seat passes its machine's events on.
	w.Header().Set("Content-Type", "text/event-stream")
	if r.Method == http.MethodHead {
		return nil
	}
	// An ID with no data fires no event, but gives a client a place to resume from.
	text := ""
	if position := reader.Position(); position != "" {
		text = "id: " + position + "\n\n"
	}
	for last := false; ; {
		if _, err := io.WriteString(w, text); err != nil {
			return err
		}
		if err := http.NewResponseController(w).Flush(); err != nil || last {
			return err
		}
		// When the daemon quits, one more round sends what happened up to then.
		last = ctx.Err() != nil
		var err error
		if text, err = nextEvents(ctx, reader); err != nil || caller.Context().Err() != nil {
			return err
		}
	}
}

// nextEvents waits for events, and returns them or a comment as text to send.
func nextEvents(ctx context.Context, reader *events.Reader) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, heartbeat)
	defer cancel()
	batch := reader.Next(ctx)
	if len(batch) == 0 {
		return ":\n\n", nil
	}
	var text []byte
	for _, event := range batch {
		data, err := json.Marshal(event)
		if err != nil {
			return "", err
		}
		text = fmt.Appendf(text, "id: %s\nevent: %s\ndata: %s\n\n", event.ID, event.Type, data)
	}
	return string(text), nil
}

package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return New(server.URL, "secret")
}

func sendEvent(w http.ResponseWriter, event Event) {
	data, _ := json.Marshal(event)
	fmt.Fprintf(w, "id: %s\nevent: %s\ndata: %s\n\n", event.ID, event.Type, data)
	w.(http.Flusher).Flush()
}

func TestPastedAddressAndToken(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(Health{Status: r.URL.Path, Version: r.Header.Get("Authorization")})
	})
	got, err := New(" "+server.URL()+"/\n", "\ufeffsecret\r\n").Health(t.Context())
	if err != nil || *got != (Health{"/healthz", "Bearer secret"}) {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestErrorsKeepTheDaemonsWords(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"status":409,"code":"not_ready","detail":"It is suspended.","hint":"Resume it.","new":1}`, http.StatusConflict)
	})
	_, byCall := c.Get(t.Context(), "a")
	_, bySocket := c.Terminal(t.Context(), "a", 80, 24)
	want := Error{Status: 409, Code: CodeNotReady, Detail: "It is suspended.", Hint: "Resume it."}
	for _, err := range []error{byCall, bySocket} {
		if got, ok := errors.AsType[*Error](err); !ok || *got != want {
			t.Errorf("got %#v", err)
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL(), http.StatusTemporaryRedirect)
	})
	_, byCall := c.List(t.Context())
	_, bySocket := c.Terminal(t.Context(), "a", 80, 24)
	if !IsCode(byCall, CodeUnavailable) || !IsCode(bySocket, CodeUnavailable) {
		t.Fatalf("got %v and %v", byCall, bySocket)
	}
}

func TestNoProxyIsUsed(t *testing.T) {
	if New("http://127.0.0.1:1", "secret").http.Transport.(*http.Transport).Proxy != nil {
		t.Fatal("the transport consults a proxy")
	}
}

func TestARefNeverReachesAnotherRoute(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/sandboxes/{ref}", func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(Sandbox{Name: r.PathValue("ref")})
	})
	c := serve(t, mux.ServeHTTP)
	rapid.Check(t, func(rt *rapid.T) {
		ref := rapid.StringMatching(`\.{1,2}|[a./?#%: é]{2,8}`).Draw(rt, "ref")
		if got, err := c.Get(t.Context(), ref); err != nil || got.Name != ref {
			rt.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestEventsResumeAfterTheLastID(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Last-Event-ID") {
		case "":
			sendEvent(w, Event{ID: "1", Type: EventPhase})
			fmt.Fprint(w, "id: 2\ndata: {\"id\":") // cut off
		case "1":
			sendEvent(w, Event{ID: "2", Type: EventDeleted})
		default:
			http.Error(w, `{"code":"unauthorized"}`, http.StatusUnauthorized)
		}
	})
	events, err := c.Events(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer events.Close()
	var ids []string
	for err == nil {
		var event Event
		if event, err = events.Next(); err == nil {
			ids = append(ids, event.ID)
		}
	}
	if !slices.Equal(ids, []string{"1", "2"}) || !IsCode(err, CodeUnauthorized) {
		t.Fatalf("got %v, then %v", ids, err)
	}
}

func TestEventsResetWithNowhereToResume(t *testing.T) {
	events, err := serve(t, func(http.ResponseWriter, *http.Request) {}).Events(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if event, err := events.Next(); err != nil || event.Type != EventReset {
		t.Fatalf("got %+v, %v", event, err)
	}
	events.Close()
	if _, err := events.Next(); !errors.Is(err, context.Canceled) {
		t.Fatalf("after Close: %v", err)
	}
}

func TestWaitReady(t *testing.T) {
	starting := &Sandbox{ID: "x", Phase: Starting, Progress: &Progress{Step: "Booting"}}
	failed := &Sandbox{ID: "x", Phase: Stopped, Failed: true, StopReason: "It hung."}
	for name, test := range map[string]struct {
		event    Event
		then     *Sandbox
		wantCode string
	}{
		"ready":           {Event{Type: EventPhase, Sandbox: starting}, &Sandbox{ID: "x", Phase: Ready}, ""},
		"missed events":   {Event{Type: EventReset}, &Sandbox{ID: "x", Phase: Ready}, ""},
		"failed":          {Event{Type: EventPhase, Sandbox: failed}, failed, CodeGuestFailed},
		"failed and gone": {Event{Type: EventPhase, Sandbox: failed}, nil, CodeGuestFailed},
		"deleted":         {Event{Type: EventDeleted, Sandbox: starting}, nil, CodeCancelled},
	} {
		t.Run(name, func(t *testing.T) {
			var looks atomic.Int32
			c := serve(t, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.URL.Path == "/v1/events":
					sendEvent(w, test.event)
					<-r.Context().Done()
				case looks.Add(1) == 1:
					_ = json.NewEncoder(w).Encode(starting)
				case test.then == nil:
					http.Error(w, `{"code":"not_found"}`, http.StatusNotFound)
				default:
					_ = json.NewEncoder(w).Encode(test.then)
				}
			})
			var steps []string
			_, err := c.WaitReady(t.Context(), "x", func(p Progress) { steps = append(steps, p.Step) })
			if test.wantCode == "" && err != nil || test.wantCode != "" && !IsCode(err, test.wantCode) {
				t.Errorf("got %v", err)
			}
			if !slices.Equal(steps, []string{"Booting"}) {
				t.Errorf("steps: %v", steps)
			}
		})
	}
}

func TestExecStreamEndings(t *testing.T) {
	const output = "event: stdout\ndata: {\"data\":\"/wA=\"}\n\nevent: later\ndata: {}\n\n"
	for ending, want := range map[string]string{
		"event: exit\ndata: {\"exit_code\":3}\n\n":                 "&{3 false} <nil>",
		"event: error\ndata: {\"detail\":\"The guest hung.\"}\n\n": "<nil> The guest hung.",
		"": "<nil> The connection to Belljar",
	} {
		c := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, output+ending) })
		var stdout bytes.Buffer
		exit, err := c.ExecStream(t.Context(), "x", ExecRequest{Command: "c"}, &stdout, io.Discard)
		if got := fmt.Sprint(exit, err); !strings.HasPrefix(got, want) || stdout.String() != "\xff\x00" {
			t.Errorf("got %s and %q, want %s", got, &stdout, want)
		}
	}
}

package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"reflect"
	"strings"

	"github.com/tmaxmax/go-sse"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/remotes"
	"belljar/app/settings"
)

// amendRequest refuses what would mean something else on another machine, and
// takes the machine's location off the names in a body.
func (s *Server) amendRequest(w http.ResponseWriter, r *http.Request, to *far) error {
	switch strings.NewReplacer(sandboxPath, "S", checkpointPath, "C").Replace(r.Pattern) {
	case "POST S/folders", "POST S/changes/save":
		return to.NoFolders()
	case "POST /v1/approvals/{id}":
		return amendBody(s, w, r, func(answer *client.Answer) error {
			if answer.Folder != nil || answer.SaveTo != "" {
				return to.NoFolders()
			}
			return nil
		})
	case "POST S/rollback":
		return amendBody(s, w, r, func(req *client.RollbackRequest) (err error) {
			req.Checkpoint, err = to.Own(req.Checkpoint)
			return err
		})
	case "POST S/forks", "POST C/forks":
		return amendBody(s, w, r, func(req *client.ForkRequest) error {
			if req.Sandbox == nil {
				return nil
			}
			return to.Localize(req.Sandbox)
		})
	case "POST S/viewer-links":
		return amendBody(s, w, r, func(req *client.ViewerLinkRequest) error {
			// The owner gets what the machine's token can give.
			req.Owner = req.Owner && (to.Owner() || !to.Caller.Owner)
			return nil
		})
	}
	return nil
}

func amendBody[T any](s *Server, w http.ResponseWriter, r *http.Request, amend func(*T) error) error {
	if err := s.bufferJSON(w, r, true); err != nil {
		return err
	}
	var value T
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		return invalidf("The request is not valid: %.300s.", err.Error()).WithHint("GET /openapi.json describes every route.")
	}
	if err := amend(&value); err != nil {
		return err
	}
	data, err := json.Marshal(value)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(data)), int64(len(data))
	return err
}

// answerType is that of the JSON body in a typed route's output, or nil.
func answerType[O any]() reflect.Type {
	if field, found := reflect.TypeFor[O]().FieldByName("Body"); found {
		return field.Type
	}
	return nil
}

// amendAnswer sends an answer that has names or links in it, and reports whether it is one.
func (s *Server) amendAnswer(w http.ResponseWriter, r *http.Request, resp *http.Response, need access) (bool, error) {
	to := passOf(r.Context()).far
	var answer any
	switch {
	case r.Method == http.MethodHead:
	case path.Base(r.Pattern) == "forks" && wantsEvents(r):
		return true, relayForks(w, resp, to)
	case path.Base(r.Pattern) == "forks":
		answer = new(client.ForkList)
	case need.answer != nil:
		answer = reflect.New(need.answer).Interface()
	}
	amend := s.amender(answer, to)
	if amend == nil {
		return false, nil
	}
	if err := to.Decode(resp.Body, answer); err != nil {
		return true, err
	}
	if err := amend(); err != nil {
		return true, err
	}
	if task, ok := answer.(*client.Task); ok && r.Method == http.MethodPost {
		s.stopWithAgents(to, task)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(resp.StatusCode)
	return true, s.huma.Marshal(w, "application/json", answer)
}

// amender is Seat.Adopter with links, which lead to this daemon whatever address the machine gave.
func (s *Server) amender(answer any, to *far) func() error {
	switch v := answer.(type) {
	case *client.ViewerLink:
		return func() error {
			page, ticket, _ := strings.Cut(v.URL, "#ticket=")
			id, idErr := to.Qualify(path.Base(page))
			ticket, err := to.Wrap(ticket)
			v.URL = s.URL() + viewerPath + id + "#ticket=" + ticket
			return cmp.Or(idErr, err)
		}
	case *client.ViewerSession:
		return func() (err error) {
			v.Key, err = to.Wrap(v.Key)
			return err
		}
	case *client.CuaLink:
		return func() error {
			secret, err := to.Wrap(path.Base(v.URL))
			v.URL = s.URL() + "/cua/" + secret
			return err
		}
	}
	return to.Adopter(answer)
}

func relayForks(w http.ResponseWriter, resp *http.Response, to *far) error {
	events := &execEvents{w: w}
	events.begin()
	defer events.end()
	for message, err := range sse.Read(resp.Body, &sse.ReadConfig{MaxEventSize: settings.RemoteListBytes.In(exchangeOf(w).config)}) {
		if err != nil {
			return brokeOff(err)
		}
		event := map[string]any{client.ForkEventFork: new(client.Fork), client.ForkEventDone: new(client.ForkList)}[message.Type]
		if event == nil {
			continue
		}
		if err := cmp.Or(to.Decode(strings.NewReader(message.Data), event), to.Adopter(event)()); err != nil {
			return err
		}
		if err := events.send(message.Type, event); err != nil {
			return err
		}
	}
	return nil
}

// stopWithAgents ends a task that was started from here when all agents are stopped here.
func (s *Server) stopWithAgents(to *far, task *client.Task) {
	_, sandbox := remotes.Split(task.Sandbox)
	call := remotes.Call{Method: http.MethodDelete, Path: "/v1/sandboxes/" + sandbox + "/tasks/" + url.PathEscape(task.ID)}
	context.AfterFunc(s.Halt.Working(), func() {
		seat, err := s.Remotes.Seat(to.Caller, to.Location())
		if err == nil {
			err = seat.Do(context.Background(), call, func(context.Context, *http.Response) error { return nil })
		}
		if fault.Is(err, fault.Unavailable) {
			s.Log.Warn("a task on another machine could not be stopped", "machine", to.Location())
		}
	})
}

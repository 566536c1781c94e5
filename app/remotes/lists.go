package remotes

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"belljar/app/client"
	"belljar/app/settings"
)

// List asks each seat's machine whether it is there.
func List(ctx context.Context, seats []*Seat) []client.Remote {
	list := []client.Remote{}
	for i, err := range each(seats, func(s *Seat) error {
		if err := s.machine.knownSilent(); err != nil {
			return err
		}
		return s.ping(ctx)
	}) {
		list = append(list, seats[i].machine.view(seats[i].Caller, err))
	}
	return list
}

// Sandboxes lists those at the seats that match every label.
func Sandboxes(ctx context.Context, seats []*Seat, labels []string) ([]client.Sandbox, []string) {
	return gather(ctx, seats, "sandboxes", url.Values{"label": labels}, (*Seat).adoptSandbox)
}

// Checkpoints lists those at the seats, or only those of one sandbox.
func Checkpoints(ctx context.Context, seats []*Seat, sandbox string) ([]client.Checkpoint, []string) {
	location, name := Split(sandbox)
	if location != "" {
		seats = slices.DeleteFunc(seats, func(s *Seat) bool { return s.Location() != location })
	} else if strings.Contains(sandbox, ":") {
		return nil, nil
	}
	return gather(ctx, seats, "checkpoints", url.Values{"sandbox": {name}}, (*Seat).adoptCheckpoint)
}

// Approvals lists those that can be answered from the seats.
func Approvals(ctx context.Context, seats []*Seat) []client.Approval {
	approvals, _ := gather(ctx, slices.DeleteFunc(seats, func(s *Seat) bool { return !s.Owner() }), "approvals", nil, (*Seat).adoptApproval)
	return approvals
}

// gather joins the machines' lists. What is wrong with one is a warning.
func gather[T any](ctx context.Context, seats []*Seat, kind string, query url.Values, adopt func(*Seat, *T) bool) (items []T, warnings []string) {
	type part struct {
		items    []T
		warnings []string
	}
	for _, p := range each(seats, func(s *Seat) (p part) {
		raw, theirs, err := s.list(ctx, kind, query)
		if err != nil {
			return part{warnings: []string{inWords(err)}}
		}
		for _, warning := range theirs {
			p.warnings = append(p.warnings, fmt.Sprintf("On %s: %.1000s", s.machine.Name, warning))
		}
		for _, data := range raw {
			var item T
			if json.Unmarshal(data, &item) == nil && adopt(s, &item) {
				p.items = append(p.items, item)
			}
		}
		if bad := len(raw) - len(p.items); bad > 0 {
			p.warnings = append(p.warnings, fmt.Sprintf("%d of the %s of the machine %s cannot be read.", bad, kind, s.machine.Name))
		}
		return p
	}) {
		items, warnings = append(items, p.items...), append(warnings, p.warnings...)
	}
	return items, warnings
}

// list leaves the items undecoded until they are counted, as an empty one is small only as text.
func (s *Seat) list(ctx context.Context, kind string, query url.Values) (items []json.RawMessage, warnings []string, err error) {
	if err := s.machine.knownSilent(); err != nil {
		return nil, nil, err
	}
	var answer struct {
		Sandboxes, Checkpoints, Approvals []json.RawMessage
		Warnings                          []string
	}
	err = s.machine.briefly(ctx, func(ctx context.Context) error {
		return s.fetch(ctx, Call{Method: http.MethodGet, Path: "/v1/" + kind + "?" + query.Encode()}, nil, &answer)
	})
	if err != nil {
		return nil, nil, err
	}
	items = slices.Concat(answer.Sandboxes, answer.Checkpoints, answer.Approvals)
	config := s.machine.registry.Settings.Latest()
	return items, answer.Warnings, settings.RemoteItems.Check(config, "The length of the list of the machine "+s.machine.Name, len(items)+len(answer.Warnings))
}

// each asks every seat at once.
func each[T any](seats []*Seat, ask func(*Seat) T) []T {
	answers := make([]T, len(seats))
	var asking sync.WaitGroup
	for i, seat := range seats {
		asking.Go(func() { answers[i] = ask(seat) })
	}
	asking.Wait()
	return answers
}

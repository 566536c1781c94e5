package remotes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

// PlaceOf is the location that a request is for. A copy is made where its source is.
func PlaceOf(req client.CreateRequest, config *settings.Config) string {
	if source := cmp.Or(fold(req.From), fold(req.Pool)); source != "" {
		location, _ := Split(source)
		return cmp.Or(fold(req.On), location, client.Local)
	}
	return cmp.Or(fold(req.On), settings.DefaultOn.In(config))
}

// NoFolders refuses a path of this computer, which the machine would take for one of its own.
func (s *Seat) NoFolders() error {
	return fault.New(fault.Unsupported, "A sandbox on %s cannot use the folders of this computer.", s.machine.Name).
		WithHint("`belljar cp` copies files to it and from it. To use that machine's own folders, run Belljar's command there.")
}

// Own returns a name as the machine knows it.
func (s *Seat) Own(ref string) (string, error) {
	location, name := Split(ref)
	if location != "" && location != s.Location() || strings.HasPrefix(fold(ref), client.Local+":") {
		return "", fault.New(fault.Invalid, "%.150q is not on the machine %s.", ref, s.machine.Name).
			WithHint("`belljar checkpoint export` and `import` move a checkpoint between machines.")
	}
	return name, nil
}

// Localize turns a request for a sandbox into one that the machine takes for its own.
func (s *Seat) Localize(req *client.CreateRequest) (err error) {
	if len(req.Folders) > 0 || slices.ContainsFunc(req.Layers, func(l client.Layer) bool { return l.Copy != nil }) {
		return s.NoFolders()
	}
	req.On = client.Local
	for _, name := range []*string{&req.From, &req.Pool} {
		if *name, err = s.Own(*name); err != nil {
			return err
		}
	}
	return nil
}

// Create makes a sandbox by a call to one of the routes that do. made gets it as
// soon as it is read, and Create returns when the answer ends.
func (s *Seat) Create(ctx context.Context, call Call, req client.CreateRequest, made func(client.Sandbox) error) error {
	if err := s.Localize(&req); err != nil {
		return err
	}
	data, err := json.Marshal(req)
	if err != nil {
		return err
	}
	call.Method, call.Body = http.MethodPost, bytes.NewReader(data)
	return s.Do(ctx, call, func(_ context.Context, resp *http.Response) error {
		var view client.Sandbox
		if err := s.Decode(resp.Body, &view); err != nil {
			return err
		}
		if !s.adoptSandbox(&view) {
			return s.garbled(nil)
		}
		err := made(view)
		if err == nil {
			_, _ = io.Copy(io.Discard, io.LimitReader(resp.Body, 1<<10)) // However it ends, it has ended.
		}
		return err
	})
}

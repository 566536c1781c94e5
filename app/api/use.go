package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"belljar/app/fault"
	"belljar/app/sandbox"
)

// registerUse adds the routes that read or drive a guest.
func (s *Server) registerUse() {
	s.registerActions()
	s.registerScreen()
	s.registerWindows()
	s.registerElements()
	s.registerVendors()
	s.registerCua()
	s.registerClipboard()
	s.registerExec()
	s.registerTerminal()
	s.registerFiles()
	s.registerOverlay()
	s.registerSpeedTest()
}

// withGuest is the one way from a route to its sandbox's machine. The work's
// context also ends when the sandbox is suspended or stops.
func withGuest(ctx context.Context, work func(context.Context, *sandbox.Use) error) error {
	use, err := sandboxOf(ctx).Use(ctx)
	if err != nil {
		return err
	}
	defer use.Close()
	return use.Explain(work(use.Context(), use)) //nolint:contextcheck // It is a child of ctx.
}

// askGuest is withGuest for work that yields the JSON answer.
func askGuest[T any](ctx context.Context, work func(context.Context, *sandbox.Use) (T, error)) (*body[T], error) {
	var out body[T]
	err := withGuest(ctx, func(ctx context.Context, use *sandbox.Use) (err error) {
		out.Body, err = work(ctx, use)
		return err
	})
	return &out, err
}

// streamFromGuest is withGuest for a typed route that writes its own answer.
func (s *Server) streamFromGuest(work func(http.ResponseWriter, *http.Request, *sandbox.Use) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(call huma.Context) {
		r, w := humago.Unwrap(call)
		if err := transfer(w, r, work); err != nil {
			s.fail(w, r, err)
		}
	}}
}

// transfer is withGuest for work that may block on its client, which must not
// keep a sandbox from being suspended or deleted.
func transfer(w http.ResponseWriter, r *http.Request, work func(http.ResponseWriter, *http.Request, *sandbox.Use) error) error {
	return withGuest(r.Context(), func(ctx context.Context, use *sandbox.Use) error {
		defer exchangeOf(w).endWith(ctx)()
		return work(w, r.WithContext(ctx), use)
	})
}

// rawContent describes a body of plain bytes for OpenAPI.
func rawContent(mediaTypes ...string) map[string]*huma.MediaType {
	described := map[string]*huma.MediaType{}
	for _, mediaType := range mediaTypes {
		described[mediaType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	}
	return described
}

// foldWord makes case and stray spaces in a fixed word not matter.
func foldWord(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

func invalidf(format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, format, args...)
}

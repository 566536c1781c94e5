package api

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/settings"
)

// registerDaemon adds the routes about the daemon itself.
func (s *Server) registerDaemon() {
	tags := []string{"Daemon"}
	register(s, public, huma.Operation{
		OperationID: "health", Method: http.MethodGet, Path: "/healthz", Tags: tags,
		Summary: "See that the daemon answers",
	}, s.health)
	register(s, anyToken, huma.Operation{
		OperationID: "doctor", Method: http.MethodGet, Path: "/v1/doctor", Tags: tags,
		Summary: "See what this computer can run",
	}, s.doctor)
	register(s, anyToken, huma.Operation{
		OperationID: "list-limits", Method: http.MethodGet, Path: "/v1/limits", Tags: tags,
		Summary: "List every cap on size, count and retention",
	}, s.listLimits)
	register(s, ownerOnly, huma.Operation{
		OperationID: "quit", Method: http.MethodPost, Path: "/v1/quit", Tags: tags, DefaultStatus: http.StatusAccepted,
		Summary:     "End the daemon",
		Description: "Persistent sandboxes are saved to disk, or else shut down cleanly; the others are deleted.",
	}, s.quit)
	s.handle(anyToken, huma.Operation{
		OperationID: "openapi", Method: http.MethodGet, Path: "/openapi.json", Tags: tags,
		Summary:   "Get this description",
		Responses: map[string]*huma.Response{"200": {Description: "OpenAPI 3.1", Content: map[string]*huma.MediaType{"application/json": {}}}},
	}, s.serveOpenAPI())
}

func (s *Server) health(context.Context, *struct{}) (*body[client.Health], error) {
	return &body[client.Health]{client.Health{Status: "ok", Version: client.Version}}, nil
}

func (s *Server) doctor(ctx context.Context, _ *struct{}) (*body[client.Doctor], error) {
	runtimes, err := s.Sandboxes.Doctor(ctx)
	report := client.Doctor{Runtimes: append([]client.Runtime{}, runtimes...), Checks: s.Sandboxes.Checks(ctx)}
	if err == nil && callerOf(ctx).Owner {
		report.Secrets = s.Policy.Secrets.Doctor(ctx)
	}
	return &body[client.Doctor]{report}, err
}

func (s *Server) listLimits(context.Context, *struct{}) (*body[client.LimitList], error) {
	var list client.LimitList
	config := s.config()
	for _, l := range settings.Limits {
		list.Limits = append(list.Limits, client.Limit{Name: l.Key, Value: int64(l.In(config)), Meaning: l.Meaning})
	}
	return &body[client.LimitList]{list}, nil
}

func (s *Server) quit(context.Context, *struct{}) (*struct{}, error) {
	s.Quit()
	return nil, nil
}

// serveOpenAPI marshals on first use, when every route has been registered.
func (s *Server) serveOpenAPI() func(http.ResponseWriter, *http.Request) error {
	describe := sync.OnceValues(func() ([]byte, error) { return json.Marshal(s.huma.OpenAPI()) })
	return func(w http.ResponseWriter, _ *http.Request) error {
		data, err := describe()
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		_, err = w.Write(data)
		return err
	}
}

package api

import (
	"context"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"belljar/app/fault"
)

// Role is the least that a caller must be to use a route.
type Role string

// The roles.
const (
	RolePublic Role = "public"
	RoleAgent  Role = "agent"
	RoleOwner  Role = "owner"
)

// Grant is something that a viewer link allows.
type Grant string

// The grants. Every link has GrantView, and GrantDrive unless it is view-only.
const (
	GrantView      Grant = "view"
	GrantDrive     Grant = "drive"
	GrantClipboard Grant = "clipboard"
	GrantFiles     Grant = "files"
	GrantTerminal  Grant = "terminal"
	GrantOwner     Grant = "owner"
)

// access says who may use a route.
type access struct {
	role Role
	// grant, if set, also lets in a viewer ticket for the route's sandbox.
	grant Grant
	// deleted lets {ref} be the ID of a deleted sandbox that has a history.
	deleted bool
	// status marks a route that touches nothing of the guest. Every other route
	// of a sandbox is closed to agents during a takeover.
	status bool
	// cuaLink marks a route whose credential is the Cua link in its path.
	cuaLink bool
	// here marks a route whose handler runs even for another machine's sandbox.
	// For one of those sandboxOf is nil, so the handler uses servedOf.
	here bool
	// answer is the type of a typed route's body, by which that of another machine is read.
	answer reflect.Type
}

var (
	public    = access{role: RolePublic}
	anyToken  = access{role: RoleAgent}
	ownerOnly = access{role: RoleOwner}
)

// orTicket also lets in a viewer ticket that has the grant.
func (a access) orTicket(grant Grant) access {
	a.grant = grant
	return a
}

// orDeleted also takes the ID of a deleted sandbox, from the owner's token or a link made
// since. For one of those sandboxOf is nil, so the handler uses sandboxIDOf.
func (a access) orDeleted() access {
	a.deleted = true
	return a
}

// servedHere keeps a route from being relayed to another machine.
func (a access) servedHere() access {
	a.here = true
	return a
}

// statusOnly keeps a route open to agents during a takeover.
func (a access) statusOnly() access {
	a.status = true
	return a
}

// Route is one row of the route table.
type Route struct {
	Method, Path string
	Role         Role
	Grant        Grant
}

// Routes returns the route table.
func (s *Server) Routes() []Route { return slices.Clone(s.routes) }

const (
	// sandboxPath starts the path of every route of one sandbox. The gate finds
	// the sandbox, and sandboxOf returns it.
	sandboxPath    = "/v1/sandboxes/{ref}"
	securityScheme = "token"
)

// sandboxRef documents {ref} in the input of a typed route.
type sandboxRef struct {
	Ref string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
}

// body is an output that is only a JSON body.
type body[T any] struct{ Body T }

// register adds a typed route. huma checks its input; a JSON body is read first
// under the request_bytes limit, and taken for {} if it is empty. The handler
// returns plain errors.
func register[I, O any](s *Server, need access, op huma.Operation, handler func(context.Context, *I) (*O, error)) {
	s.enter(need, &op)
	// huma's own limits, of 1 MiB and 5 s, would override the settings.
	op.MaxBodyBytes, op.BodyReadTimeout = -1, -1
	op.RejectUnknownQueryParameters = true
	_, hasBody := reflect.TypeFor[I]().FieldByName("Body")
	need.answer = answerType[O]()
	guarded := guardedAPI{s.huma, humago.NewAdapter(guardedMux{s, need, hasBody}, "")}
	huma.Register(guarded, op, func(ctx context.Context, in *I) (*O, error) {
		out, err := handler(ctx, in)
		if err != nil {
			return nil, s.problem(ctx, err)
		}
		return out, nil
	})
}

// handle adds a route that reads its own request and writes its own answer. op
// describes it for OpenAPI, unless op.Hidden. An error is sent if nothing else
// was; after that it cuts the connection, so that no half answer looks whole.
func (s *Server) handle(need access, op huma.Operation, handler func(http.ResponseWriter, *http.Request) error) {
	s.enter(need, &op)
	if !op.Hidden {
		s.document(&op)
	}
	s.mux.Handle(op.Method+" "+op.Path, s.guard(need, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := handler(w, r); err != nil {
			s.fail(w, r, err)
		}
	})))
}

// enter puts a route in the table.
func (s *Server) enter(need access, op *huma.Operation) {
	if need.role == "" || need.grant != "" && !strings.HasPrefix(op.Path, sandboxPath) {
		panic("api: " + op.Path + " needs a role, and only a sandbox's route can take a ticket")
	}
	s.routes = append(s.routes, Route{op.Method, op.Path, need.role, need.grant})
	op.Extensions = map[string]any{"x-belljar-role": need.role}
	if need.role != RolePublic {
		op.Security = []map[string][]string{{securityScheme: {}}}
	}
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// document adds to op what huma works out by itself for a typed route.
func (s *Server) document(op *huma.Operation) {
	for _, match := range pathParameter.FindAllStringSubmatch(op.Path, -1) {
		if !slices.ContainsFunc(op.Parameters, func(p *huma.Param) bool { return p.In == "path" && p.Name == match[1] }) {
			op.Parameters = append(op.Parameters, &huma.Param{Name: match[1], In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
		}
	}
	if op.Responses == nil {
		op.Responses = map[string]*huma.Response{}
	}
	op.Responses["default"] = &huma.Response{Description: "Error", Content: content[Problem](s, problemType)}
	s.huma.OpenAPI().AddOperation(op)
}

// content describes a body of type T for OpenAPI.
func content[T any](s *Server, mediaType string) map[string]*huma.MediaType {
	schema := s.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
	return map[string]*huma.MediaType{mediaType: {Schema: schema}}
}

// guardedAPI and guardedMux put the gate in front of a route that huma mounts.
type guardedAPI struct {
	huma.API
	adapter huma.Adapter
}

func (a guardedAPI) Adapter() huma.Adapter { return a.adapter }

type guardedMux struct {
	*Server
	need    access
	hasBody bool
}

func (m guardedMux) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	m.mux.Handle(pattern, m.guard(m.need, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := m.bufferJSON(w, r, m.hasBody); err != nil {
			m.fail(w, r, err)
			return
		}
		handler(w, r)
	})))
}

// noRoute tells a path that does not exist from a method that it does not have.
func (s *Server) noRoute(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		probe := r.Clone(r.Context())
		probe.Method = method
		if _, pattern := s.mux.Handler(probe); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		s.fail(w, r, fault.New(fault.NotFound, "There is no route %.200q.", r.URL.Path).WithHint("GET /openapi.json describes them all."))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	refusal := fault.New(fault.Invalid, "This route takes %s, not %.20s.", strings.Join(allowed, " or "), r.Method)
	writeProblem(w, newProblem(http.StatusMethodNotAllowed, refusal))
}

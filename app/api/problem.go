package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/fault"
	"belljar/app/tokens"
)

const problemType = "application/problem+json"

// Problem is an error as RFC 9457 has it.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code" doc:"The stable name of the kind of failure."`
	Detail string `json:"detail"`
	Hint   string `json:"hint,omitempty" doc:"The remedy, where there is one."`
}

func newProblem(status int, f *fault.Error) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Code: string(f.Code), Detail: f.Detail, Hint: f.Hint}
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus is for huma.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType is for huma.
func (*Problem) ContentType(string) string { return problemType }

// huma has no hook for the form of its errors other than this variable.
func init() { huma.NewError = validationProblem }

// validationProblem names the fields that are wrong, but not their values,
// which may be large or private.
func validationProblem(status int, message string, errs ...error) huma.StatusError {
	const most = 5
	var reasons []string
	for _, err := range errs[:min(len(errs), most)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			where := strings.TrimPrefix(detail.Location, "body.")
			reasons = append(reasons, fmt.Sprintf("%.100s: %.300s", where, strings.Replace(detail.Message, "unexpected property", "unknown field", 1)))
		} else if err != nil {
			reasons = append(reasons, fmt.Sprintf("%.300s", err.Error()))
		}
	}
	if len(errs) > most {
		reasons = append(reasons, fmt.Sprintf("and %d more", len(errs)-most))
	}
	if reasons != nil {
		message = strings.Join(reasons, "; ")
	}
	if status >= http.StatusInternalServerError {
		return newProblem(status, fault.From(errors.New(message)))
	}
	return newProblem(status, fault.New(fault.Invalid, "The request is not valid: %s.", message).WithHint("GET /openapi.json describes every route."))
}

// problem turns a handler's error into the answer, and logs it. The log gets the
// route and the code: a detail may quote a command or typed text.
func (s *Server) problem(ctx context.Context, err error) *Problem {
	if _, plain := errors.AsType[*fault.Error](err); !plain && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	f := fault.From(err)
	if errors.Is(err, tokens.ErrOwnerOnly) {
		s.alertForbidden(passOf(ctx), f)
	}
	switch route := passOf(ctx).route; f.Code {
	case fault.Internal:
		s.Log.Error("call failed", "route", route, "code", f.Code, "cause", f.Cause)
	case fault.GuestFailed, fault.Unavailable, fault.NoCapacity:
		s.Log.Warn("call failed", "route", route, "code", f.Code)
	}
	return newProblem(f.Code.Status(), f)
}

// fail answers with an error, or cuts an answer that has begun.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	p := s.problem(r.Context(), exchangeOf(w).explain(err))
	switch exchangeOf(w).status {
	case 0:
		writeProblem(w, p)
	case http.StatusSwitchingProtocols:
	default:
		panic(http.ErrAbortHandler)
	}
}

func writeProblem(w http.ResponseWriter, p *Problem) {
	header := w.Header()
	header.Del("Content-Length")
	header.Del("Content-Disposition")
	header.Set("Content-Type", problemType)
	if p.Status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // It fails only if the client has gone.
}

func (s *Server) recoverPanic(w http.ResponseWriter, r *http.Request) {
	value := recover()
	if value == nil {
		return
	}
	// huma panics when a client goes in the middle of its answer.
	if exchangeOf(w).status != 0 {
		if _, isError := value.(error); isError && !isRuntimeError(value) {
			panic(http.ErrAbortHandler)
		}
	}
	s.fail(w, r.WithContext(context.WithoutCancel(r.Context())), fmt.Errorf("panic: %v\n%s", value, debug.Stack()))
}

func isRuntimeError(value any) bool {
	_, ok := value.(interface{ RuntimeError() })
	return ok
}

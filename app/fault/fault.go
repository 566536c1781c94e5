// Package fault is the one error type that reaches API clients. It keeps the
// words for the client apart from the cause, which only the log may show.
package fault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

// Code is the stable name of a kind of failure.
type Code string

// The codes of the API.
const (
	Invalid          Code = "invalid"
	InvalidPlacement Code = "invalid_placement"
	Unauthorized     Code = "unauthorized"
	Forbidden        Code = "forbidden"
	NotFound         Code = "not_found"
	Exists           Code = "exists"
	Ambiguous        Code = "ambiguous"
	NotReady         Code = "not_ready"
	Cancelled        Code = "cancelled"
	Conflict         Code = "conflict"
	ConsentNeeded    Code = "consent_needed"
	TooLarge         Code = "too_large"
	TakenOver        Code = "taken_over"
	Unsupported      Code = "unsupported"
	Unavailable      Code = "unavailable"
	NoCapacity       Code = "no_capacity"
	GuestFailed      Code = "guest_failed"
	Internal         Code = "internal"
)

var statuses = map[Code]int{
	Invalid:          http.StatusUnprocessableEntity,
	InvalidPlacement: http.StatusUnprocessableEntity,
	Unauthorized:     http.StatusUnauthorized,
	Forbidden:        http.StatusForbidden,
	NotFound:         http.StatusNotFound,
	Exists:           http.StatusConflict,
	Ambiguous:        http.StatusConflict,
	NotReady:         http.StatusConflict,
	Cancelled:        http.StatusConflict,
	Conflict:         http.StatusConflict,
	ConsentNeeded:    http.StatusConflict,
	TooLarge:         http.StatusRequestEntityTooLarge,
	TakenOver:        http.StatusLocked,
	Unsupported:      http.StatusNotImplemented,
	Unavailable:      http.StatusServiceUnavailable,
	NoCapacity:       http.StatusInsufficientStorage,
	GuestFailed:      http.StatusBadGateway,
	Internal:         http.StatusInternalServerError,
}

// Status is the HTTP status that goes with the code.
func (c Code) Status() int { return statuses[c] }

// Error is a failure in plain words. Detail and Hint may be read by a hijacked
// agent, so host paths and secrets belong in Cause.
type Error struct {
	Code   Code
	Detail string
	Hint   string
	Cause  error
}

// New returns an Error whose detail is formatted as by fmt.Sprintf.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// WithHint returns a copy that names the remedy.
func (e *Error) WithHint(format string, args ...any) *Error {
	c := *e
	c.Hint = fmt.Sprintf(format, args...)
	return &c
}

// WithCause returns a copy that keeps err for the log.
func (e *Error) WithCause(err error) *Error {
	c := *e
	c.Cause = err
	return &c
}

func (e *Error) Error() string {
	if e.Cause == nil {
		return e.Detail
	}
	return e.Detail + " (" + e.Cause.Error() + ")"
}

func (e *Error) Unwrap() error { return e.Cause }

// From returns the Error in err's chain, or one that gives nothing away.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, context.Canceled) {
		return New(Cancelled, "The request was cancelled.").WithCause(err)
	}
	return New(Internal, "Something went wrong inside Belljar.").
		WithHint("The cause is in logs/belljar.log in Belljar's home folder.").WithCause(err)
}

// Is reports whether err carries the code.
func Is(err error, code Code) bool {
	return err != nil && From(err).Code == code
}

package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// The values of Error.Code. There may be more.
const (
	CodeInvalid          = "invalid"
	CodeInvalidPlacement = "invalid_placement"
	CodeUnauthorized     = "unauthorized"
	CodeForbidden        = "forbidden"
	CodeNotFound         = "not_found"
	CodeExists           = "exists"
	CodeAmbiguous        = "ambiguous"
	CodeNotReady         = "not_ready"
	CodeCancelled        = "cancelled"
	CodeConflict         = "conflict"
	CodeTooLarge         = "too_large"
	CodeTakenOver        = "taken_over"
	CodeUnsupported      = "unsupported"
	CodeUnavailable      = "unavailable"
	CodeNoCapacity       = "no_capacity"
	CodeGuestFailed      = "guest_failed"
	CodeInternal         = "internal"
	// CodeConsentNeeded has a notice as its Detail, in paragraphs. Show it, and
	// send the request again with Accept if the user agrees.
	CodeConsentNeeded = "consent_needed"
)

// ErrNotRunning is in the chain of Connect's error when the home has no daemon.
var ErrNotRunning = errors.New("no daemon is running")

// Error is a failure in plain words. Detail may quote a guest: treat it as text.
type Error struct {
	// Status is the HTTP status, or 0 if the daemon gave none.
	Status int    `json:"status,omitempty"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
	Hint   string `json:"hint,omitempty"`

	cause error
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Detail
	}
	return e.Detail + " " + e.Hint
}

func (e *Error) Unwrap() error { return e.cause }

// IsCode reports whether err is an [*Error] with the given code.
func IsCode(err error, code string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

const maxErrorBytes = 1 << 20

func responseError(resp *http.Response) *Error {
	var e Error
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxErrorBytes)).Decode(&e); err != nil || e.Code == "" {
		e = Error{
			Code:   CodeUnavailable,
			Detail: fmt.Sprintf("The answer (HTTP %d) is not one of Belljar's.", resp.StatusCode),
			Hint:   "Check the address: endpoint.json in Belljar's home folder has it.",
		}
	}
	e.Status = resp.StatusCode
	return &e
}

// connectionError explains a call that got no answer, or only part of one.
func (c *Client) connectionError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	// A url.Error would repeat the whole URL.
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	hint := "The daemon may have stopped; `belljar doctor` starts it and checks this computer."
	if errors.Is(err, io.ErrUnexpectedEOF) { // That is also how a daemon gives up on an answer that it has begun.
		hint = "The sandbox, the machine that has it, or the daemon may have stopped; `belljar ls` shows which."
	}
	return &Error{
		Code:   CodeUnavailable,
		Detail: fmt.Sprintf("The connection to Belljar at %s failed: %v.", c.url, err),
		Hint:   hint,
		cause:  err,
	}
}

// Package download reads large bodies over HTTP, going on where a broken
// connection left off.
package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"belljar/app/fault"
)

const (
	// maxTries is how often in a row a connection may bring nothing new.
	maxTries   = 4
	firstPause = 100 * time.Millisecond
)

var (
	errStalled = errors.New("the server stopped sending")
	errChanged = errors.New("the file changed on the server")
)

// Source is something to download.
type Source struct {
	Client *http.Client
	URL    string
	// Stall is how long the server may be silent.
	Stall time.Duration
}

// Open reads content that never changes. The caller checks its digest.
func (s Source) Open(ctx context.Context) io.ReadCloser { return s.OpenAt(ctx, 0) }

// OpenAt is Open for a caller who has the first bytes already.
func (s Source) OpenAt(ctx context.Context, offset int64) io.ReadCloser {
	return &reader{Source: s, ctx: ctx, offset: offset}
}

type reader struct {
	Source
	ctx    context.Context
	offset int64
	// started, if set, is for content that may change. It is called whenever the
	// server sends the body from its start, and sets version.
	started func(*http.Response) error
	version string

	body   io.ReadCloser
	cancel context.CancelCauseFunc
	stall  *time.Timer
}

func (r *reader) Read(p []byte) (int, error) {
	for try := 1; ; try++ {
		n, err := r.readOnce(p)
		r.offset += int64(n)
		if err == nil || err == io.EOF { //nolint:errorlint // A failed request may wrap io.EOF.
			return n, err
		}
		_ = r.Close()
		_, final := errors.AsType[*fault.Error](err)
		switch {
		case n > 0:
			return n, nil
		case errors.Is(err, errChanged):
			return 0, err
		case final || try == maxTries:
			return 0, Failure(r.ctx, r.URL, err)
		}
		select {
		case <-time.After(firstPause << (2 * (try - 1))):
		case <-r.ctx.Done():
			return 0, context.Cause(r.ctx)
		}
	}
}

func (r *reader) readOnce(p []byte) (int, error) {
	if r.body == nil {
		if err := r.connect(); err != nil {
			return 0, err
		}
	}
	return r.timedRead(p)
}

func (r *reader) timedRead(p []byte) (int, error) {
	r.stall.Reset(r.Stall)
	defer r.stall.Stop()
	return r.body.Read(p)
}

func (r *reader) connect() error {
	ctx, cancel := context.WithCancelCause(r.ctx)
	r.cancel, r.stall = cancel, time.AfterFunc(r.Stall, func() { cancel(errStalled) })
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL, nil)
	if err != nil {
		return err
	}
	if r.offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", r.offset))
		if r.version != "" {
			req.Header.Set("If-Range", r.version)
		}
	}
	res, err := r.Client.Do(req) //nolint:bodyclose // Close does.
	if err != nil {
		return err
	}
	r.body = res.Body
	return r.accept(res)
}

// accept leaves the body at the reader's offset.
func (r *reader) accept(res *http.Response) error {
	mayChange := r.started != nil
	continues := strings.HasPrefix(res.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", r.offset))
	switch status := res.StatusCode; {
	case status != http.StatusOK && status != http.StatusPartialContent:
		return StatusError(res)
	case mayChange && r.offset > 0 && (r.version == "" || versionOf(res) != r.version):
		// Some servers honour Range, but not If-Range.
		return errChanged
	case status == http.StatusPartialContent && !continues:
		return errors.New("the server sent another part than was asked for")
	case status == http.StatusPartialContent:
		return nil
	case mayChange && r.offset == 0:
		return r.started(res)
	}
	_, err := io.CopyN(io.Discard, readerFunc(r.timedRead), r.offset)
	if err == io.EOF { //nolint:errorlint // As io.CopyN documents.
		return io.ErrUnexpectedEOF
	}
	return err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (r *reader) Close() error {
	if r.cancel != nil {
		r.stall.Stop()
		r.cancel(nil)
	}
	if r.body != nil {
		_ = r.body.Close()
		r.body = nil
	}
	return nil
}

// StatusError is the error for an answer that is not the content. It is a fault
// unless asking again may help.
func StatusError(res *http.Response) error {
	err := fmt.Errorf("the server answered with status %d", res.StatusCode)
	if res.StatusCode >= 500 || res.StatusCode == http.StatusTooManyRequests {
		return err
	}
	return fault.New(fault.Unavailable, "The download from %.300s failed: %v.", res.Request.URL.Host, err).WithHint("Try again later.")
}

// Failure puts an error of a request into plain words. It quotes no URL, as one
// that a server redirected to may hold a credential.
func Failure(ctx context.Context, from string, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	host := "the server"
	if u, err := url.Parse(from); err == nil {
		host = u.Host
	}
	return fault.New(fault.Unavailable, "The download from %.300s failed: %.300v.", host, err).
		WithHint("Check the connection and try again. It goes on where it stopped.")
}

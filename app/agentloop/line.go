package agentloop

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/net/http/httpproxy"

	"belljar/app/pause"
	"belljar/app/tasks/pipe"
)

const (
	firstPause   = time.Second
	longestPause = time.Minute
	// longestWait is the most that a vendor may ask for.
	longestWait = 15 * time.Minute
)

// line is the connection to the vendor. It does the retrying in place of the
// SDKs, so that all three behave alike and the person is told.
type line struct {
	client    *http.Client
	transport *http.Transport
	order     pipe.Order
	waiting   func(why string)
	// retryAfter is what the last answer's header asked for.
	retryAfter time.Duration
}

// rejection is a vendor's answer that is no reply.
type rejection struct {
	status  int
	message string
	// final is for a status that is otherwise worth another try.
	final bool
	wait  time.Duration
}

func (r *rejection) Error() string { return fmt.Sprintf("HTTP %d: %.500s", r.status, r.message) }

func newLine(order pipe.Order, waiting func(string)) (*line, error) {
	if order.BaseURL == "" || order.Key == "" {
		return nil, errors.New("The task has no base URL or no key.") // An SDK would take its own.
	}
	l := &line{order: order, waiting: waiting, transport: http.DefaultTransport.(*http.Transport).Clone()}
	if order.Proxy != "" {
		proxyFor := (&httpproxy.Config{HTTPProxy: order.Proxy, HTTPSProxy: order.Proxy}).ProxyFunc()
		l.transport.Proxy = func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) }
	}
	// A redirect would take the key's header along.
	l.client = &http.Client{Transport: l, CheckRedirect: func(*http.Request, []*http.Request) error {
		return &rejection{status: http.StatusFound, message: "It redirects, and the key goes to the base URL alone."}
	}}
	return l, nil
}

// RoundTrip notes Retry-After, which not every SDK passes on.
func (l *line) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := l.transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	header := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		l.retryAfter = time.Duration(min(seconds, 1e6) * float64(time.Second))
	} else if at, err := http.ParseTime(header); err == nil {
		l.retryAfter = time.Until(at)
	}
	return response, nil
}

func (l *line) ask(ctx context.Context, model conversation) (*reply, error) {
	for try, backoff := 0, firstPause; ; try, backoff = try+1, min(2*backoff, longestPause) {
		l.retryAfter = 0
		patience, cancel := context.WithTimeout(ctx, time.Duration(l.order.ReplyTimeoutS)*time.Second)
		r, err := model.ask(patience)
		cancel()
		if err == nil || ctx.Err() != nil {
			return r, err
		}
		trouble, passing := classify(err)
		wait := l.retryAfter
		if rejected, ok := errors.AsType[*rejection](err); ok {
			wait, err = max(wait, rejected.wait), rejected
		}
		if !passing || try >= l.order.Retries || wait > longestWait {
			return nil, fmt.Errorf("%s (%w)", trouble, err)
		}
		if wait <= 0 {
			wait = backoff + rand.N(backoff/4)
		}
		l.waiting(fmt.Sprintf("%s Trying again in %v. (%v)", trouble, max(time.Second, wait.Round(time.Second)), err))
		if err := pause.For(ctx, wait); err != nil {
			return nil, err
		}
		l.waiting("")
	}
}

// classify says what went wrong, and whether waiting may mend it.
func classify(err error) (trouble string, passing bool) {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "The vendor's certificate is not trusted.", false
	}
	r, ok := errors.AsType[*rejection](err)
	switch {
	case !ok:
		return "No whole reply came from the vendor.", true
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		return "The vendor does not accept the key. `belljar model-key set` stores another.", false
	case r.status == http.StatusNotFound:
		return "The vendor does not know the model, or the base URL is wrong.", false
	case r.final:
	case r.status == http.StatusTooManyRequests:
		return "The vendor's rate limit was reached.", true
	case r.status == http.StatusRequestTimeout, r.status >= http.StatusInternalServerError:
		return "The vendor is overloaded or in trouble.", true
	}
	return "The vendor turned the request down.", false
}

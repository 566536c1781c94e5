// Package scripted stands in for the vendors' services, on loopback. A server gives
// the replies of a script, and fails its test on a conversation that the vendor's
// documentation says is refused. It shares no code with the SDKs.
package scripted

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg" // Screenshots come in both formats.
	_ "image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"belljar/app/client"
)

// Key is the one that every server takes.
const Key = "sk-scripted-0123456789"

// Tokens is what each reply says that it used.
const Tokens = 1100

// Turn is one answer. One with neither Type, Click nor Bash ends the task.
type Turn struct {
	Say string
	// Type is typed, and then Click is clicked; its point is on the vendor's own scale.
	Type  string
	Click *client.Point
	// Bash is a command for Anthropic's tool.
	Bash string
	// Safety puts a check on the calls, for OpenAI and Gemini.
	Safety string

	CutOff, Refuse bool
	// Status, if set, is an error's, with Say as its message and Code as its code.
	Status int
	Code   string
	// RetryAfter is in seconds.
	RetryAfter string
	// Drop ends the connection halfway through the answer.
	Drop bool
	// Before is called once the request has come.
	Before func()
}

// Request is one that was found in order.
type Request struct {
	Body string
	// Screenshots leaves out stand-ins of one pixel.
	Screenshots int
}

// Server is one vendor.
type Server struct {
	URL string

	t      testing.TB
	vendor vendor

	mu       sync.Mutex
	script   []Turn
	requests []Request
}

type object = map[string]any

type vendor interface {
	// read checks a request, and returns its pictures in base64.
	read(r *http.Request, body []byte) (pictures []string, err error)
	reply(turn Turn, number int) object
	failure(turn Turn) object
}

// Start serves a script until the test ends, by when all of it must have been asked for.
func Start(t testing.TB, name client.Vendor, script ...Turn) *Server {
	s := &Server{t: t, script: script, vendor: map[client.Vendor]vendor{
		client.VendorAnthropic: &anthropic{}, client.VendorOpenAI: &openAI{}, client.VendorGemini: gemini{},
	}[name]}
	server := httptest.NewServer(s)
	t.Cleanup(func() {
		server.Close()
		if len(s.script) > 0 {
			t.Errorf("%s was not asked for %d of its turns", name, len(s.script))
		}
	})
	if s.URL = server.URL; name == client.VendorOpenAI {
		s.URL += "/v1"
	}
	return s
}

// Requests lists those so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	turn, number, err := s.admit(r)
	if err != nil {
		s.t.Errorf("request %d is refused: %v", number, err)
		turn = Turn{Status: http.StatusBadRequest, Say: err.Error()}
	}
	if turn.Before != nil {
		turn.Before()
	}
	w.Header().Set("Content-Type", "application/json")
	answer := s.vendor.reply(turn, number)
	if turn.Status != 0 {
		if _, inBody := s.vendor.(gemini); !inBody && turn.RetryAfter != "" {
			w.Header().Set("Retry-After", turn.RetryAfter)
		}
		w.WriteHeader(turn.Status)
		answer = s.vendor.failure(turn)
	}
	data, _ := json.Marshal(answer)
	if turn.Drop {
		w.Header().Set("Content-Length", fmt.Sprint(len(data)))
		data = data[:len(data)/2]
	}
	_, _ = w.Write(data)
}

func (s *Server) admit(r *http.Request) (turn Turn, number int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	number = len(s.requests) + 1
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return turn, number, err
	}
	pictures, err := s.vendor.read(r, body)
	if err != nil {
		return turn, number, err
	}
	request := Request{Body: string(body)}
	for _, picture := range pictures {
		data, _ := base64.StdEncoding.DecodeString(picture)
		decoded, _, err := image.Decode(bytes.NewReader(data))
		if err != nil {
			return turn, number, fmt.Errorf("an image: %w", err)
		}
		if decoded.Bounds().Dx() > 1 {
			request.Screenshots++
		}
	}
	switch {
	case strings.Contains(r.URL.String()+request.Body, Key):
		return turn, number, fmt.Errorf("the key is outside its header")
	case len(s.script) == 0:
		return turn, number, fmt.Errorf("the script has ended")
	}
	turn, s.script, s.requests = s.script[0], s.script[1:], append(s.requests, request)
	return turn, number, nil
}

// rules collects what is wrong with a request.
type rules struct{ first error }

func (r *rules) need(kept bool, format string, args ...any) {
	if !kept && r.first == nil {
		r.first = fmt.Errorf(format, args...)
	}
}

package gate

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/coder/websocket"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"belljar/app/client"
	"belljar/app/rules"
)

const (
	core        = "V4lue0fTheSecret"
	value       = "tok/" + core + "+&"
	placeholder = "belljar_placeholder_abcdefgh"
	bearer      = "Authorization: Bearer " + placeholder
)

var token = Secret{Name: "token", Placeholder: placeholder, Value: value, Hosts: must(rules.CompileHosts([]string{"a.test"}))}

func withSecret(t *testing.T, handle http.HandlerFunc) *scene {
	s := newScene(t, "a.test", "GET other.test", "POST other.test")
	s.grant(token)
	s.serve(handle)
	return s
}

func TestTheValueGoesOnlyToItsHostOverTLS(t *testing.T) {
	s := withSecret(t, hi)
	basic := "Authorization: Basic " + toBase64("me:"+placeholder)
	for _, url := range []string{"http://a.test", "https://other.test", "http://other.test"} {
		has(t, s.fetch("GET "+url, basic, "X-Key: "+placeholder), "200")
	}
	s.fetch("POST https://a.test/?" + placeholder + " " + placeholder)
	lacks(t, &s.heard, core)
	lacks(t, &s.noted, "Sent the secret")

	s.fetch("GET https://a.test", basic, "X-Key: <"+placeholder+">")
	has(t, &s.heard, "me:"+value, "X-Key:[<"+value+">]")
	has(t, &s.noted, "Sent the secret token to a.test:443")
	lacks(t, &s.noted, core, "on its way to a.test:443")
}

func TestPlainHTTPGetsTheValueOnlyOnLoopback(t *testing.T) {
	for address, want := range map[string]string{"127.0.0.1:3000": value, "192.168.1.5:3000": placeholder} {
		s := withSecret(t, hi)
		s.serveAt(address, nil, hi)
		s.use(client.Network{Allow: []string{"a.test"}, Hosts: map[string]string{"a.test:80": address}})
		s.fetch("GET http://a.test", bearer)
		has(t, &s.heard, "Bearer "+want)
	}
}

func TestNoSecretFollowsARedirect(t *testing.T) {
	s := withSecret(t, http.RedirectHandler("https://b.test/", http.StatusFound).ServeHTTP)
	has(t, s.fetch("GET https://a.test", "X-Key: "+placeholder), "403", "blocked b.test:443")
	lacks(t, &s.heard, "b.test")
	has(t, &s.noted, "on its way to b.test:443")
}

func TestABadCertificateGetsNothing(t *testing.T) {
	s := withSecret(t, hi)
	s.serveAt(public+":443", must(OpenAuthority(t.TempDir())), hi)
	has(t, s.fetch("GET https://a.test", bearer), "502", "its certificate is not valid")
	is(t, &s.heard, "")
	lacks(t, &s.noted, "Sent the secret")
}

func TestRevokingHoldsForOpenConnections(t *testing.T) {
	s := withSecret(t, func(w http.ResponseWriter, r *http.Request) {
		if _ = http.NewResponseController(w).Flush(); r.URL.Path == "/long" {
			<-r.Context().Done()
		}
	})
	idle, req := s.client(), must(http.NewRequest(http.MethodGet, "https://a.test/long", nil))
	fetch(idle, "GET https://a.test")
	req.Header.Set("X-Key", placeholder)
	busy := must(s.client().Do(req))
	s.grant()
	_, err := io.ReadAll(busy.Body)
	has(t, err, reset)
	fetch(idle, "GET https://a.test", bearer)
	has(t, &s.heard, "Bearer "+placeholder)
}

func TestAValueThatWasSentIsScrubbedForGood(t *testing.T) {
	changed, moved, again := token, token, token
	changed.Value, moved.Hosts, again.Placeholder = "another-value", must(rules.CompileHosts([]string{"b.test"})), "belljar_placeholder_again"
	for name, c := range map[string]struct {
		granted []Secret
		want    string
	}{
		"revoked":       {nil, placeholder},
		"changed":       {[]Secret{changed}, placeholder},
		"moved":         {[]Secret{moved}, placeholder},
		"granted again": {[]Secret{again}, again.Placeholder},
	} {
		t.Run(name, func(t *testing.T) {
			s := withSecret(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "kept ", value) })
			s.fetch("GET https://a.test", bearer)
			s.fetch("GET https://a.test", bearer)
			is(t, len(s.options.Sent.after(nil)), "1")
			s.grant(c.granted...)
			for _, gate := range []*Gate{s.Gate, New(s.options)} { // The second is the next boot's.
				s.Gate = gate
				s.use(client.Network{Allow: []string{"a.test"}})
				for _, url := range []string{"https://a.test", "http://a.test"} {
					has(t, s.fetch("GET "+url, "X-Later: "+placeholder), "kept "+c.want)
				}
			}
			has(t, &s.heard, "X-Later")
			lacks(t, &s.heard, "X-Later:["+value)
		})
	}
}

func TestAnAnswerUnderWayEndsWhenItsHostGetsANewValue(t *testing.T) {
	changed := token
	changed.Value = "another-value"
	for url, before := range map[string][]Secret{"https://a.test": {token}, "http://a.test": nil} {
		s := withSecret(t, func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		})
		s.grant(before...)
		res := must(s.client().Get(url))
		s.grant(changed)
		_, err := io.ReadAll(res.Body)
		has(t, err, reset)
		has(t, &s.noted, "not searched for")
	}
}

func TestAStrayPlaceholderRaisesAnAlert(t *testing.T) {
	for place, send := range map[string]func(*scene){
		"header":        func(s *scene) { s.fetch("GET https://other.test", bearer) },
		"login":         func(s *scene) { s.fetch("GET http://me:" + placeholder + "@other.test") },
		"query":         func(s *scene) { s.fetch("GET http://other.test/?k=" + placeholder) },
		"body":          func(s *scene) { s.fetch("POST http://other.test k=" + placeholder) },
		"name":          func(s *scene) { s.fetch("GET https://" + placeholder + ".b.test") },
		"refused body":  func(s *scene) { s.fetch("POST https://b.test " + placeholder) },
		"refused bytes": func(s *scene) { say(s.connect("b.test", 7), placeholder+"\n") },
		"split bytes": func(s *scene) {
			s.use(client.Network{Allow: []string{"other.test"}})
			s.serveRaw(public+":80", func(conn *net.TCPConn) { _, _ = io.Copy(io.Discard, conn) })
			say(s.connect("other.test", 80), append([]string{"\x00"}, strings.Split(placeholder, "")...)...)
		},
	} {
		t.Run(place, func(t *testing.T) {
			s := withSecret(t, hi)
			send(s)
			has(t, &s.noted, "stray_placeholder: The placeholder of the secret token")
		})
	}
}

type flushWriter interface {
	io.WriteCloser
	Flush() error
}

func TestEchoesComeBackAsThePlaceholder(t *testing.T) {
	encoders := map[string]func(io.Writer) flushWriter{
		"gzip":    func(w io.Writer) flushWriter { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) flushWriter { return zlib.NewWriter(w) },
		"br":      func(w io.Writer) flushWriter { return brotli.NewWriter(w) },
		"zstd":    func(w io.Writer) flushWriter { return must(zstd.NewWriter(w)) },
		"Deflate": func(w io.Writer) flushWriter { return must(flate.NewWriter(w, 1)) },
	}
	s := withSecret(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Echo", value)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Trailer", "X-Last")
		w.Header().Set("Content-Encoding", r.URL.RawQuery)
		body := encoders[r.URL.RawQuery](w)
		for _, b := range fmt.Appendf(nil, "[%s] [%s] [%s] [%s]", value, url.QueryEscape(value), must(json.Marshal(value)), r.Header.Get("Authorization")) {
			_, _ = body.Write([]byte{b})
			_, _ = body.Flush(), http.NewResponseController(w).Flush()
		}
		_ = body.Close()
		w.Header().Set("X-Last", value)
	})
	login := "Basic " + toBase64("me:"+placeholder)
	for encoding := range encoders {
		for _, scheme := range []string{"http", "https"} {
			seen := s.fetch("GET "+scheme+"://a.test/?"+encoding, "Authorization: "+login)
			has(t, seen, fmt.Sprintf(`[%s] [%[1]s] ["%[1]s"] [%s]`, placeholder, login), "X-Echo:["+placeholder, "X-Last:["+placeholder, "error <nil>")
			lacks(t, seen, core)
		}
	}
}

func TestWhatCannotBeSearchedIsNotPassedOn(t *testing.T) {
	s := withSecret(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.URL.RawQuery)
		w.Header().Set("Content-Type", "text/plain")
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(value))
	})
	has(t, s.fetch("GET https://a.test", "Range: bytes=0-5", "Accept-Encoding: lzma, br"), "200", placeholder)
	has(t, &s.heard, "Accept-Encoding:[br]")
	has(t, s.fetch("GET https://a.test/?lzma"), "502", "cannot be searched")
	lacks(t, s.fetch("GET https://a.test/?gzip"), core)
}

func TestWebSocketsWorkAndAreScrubbed(t *testing.T) {
	s := withSecret(t, func(w http.ResponseWriter, r *http.Request) {
		conn := must(websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover}))
		defer conn.CloseNow()
		conn.SetReadLimit(-1)
		kind, message, _ := conn.Read(r.Context())
		answer := must(conn.Writer(r.Context(), kind))
		_, _ = answer.Write(message)
		for _, b := range []byte(r.Header.Get("X-Key")) {
			_, _ = answer.Write([]byte{b})
		}
		_ = answer.Close()
		_, _, _ = conn.Read(r.Context())
	})
	message := strings.Repeat("long ", 40_000)
	for _, url := range []string{"wss://a.test", "ws://a.test", "wss://other.test"} {
		conn, _, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{
			HTTPClient: s.client(), HTTPHeader: http.Header{"X-Key": {placeholder}}, CompressionMode: websocket.CompressionContextTakeover,
		})
		if err != nil {
			t.Fatal(err)
		}
		conn.SetReadLimit(-1)
		is(t, conn.Write(t.Context(), websocket.MessageText, []byte(message)), "<nil>")
		_, answer, err := conn.Read(t.Context())
		is(t, fmt.Sprint(strings.TrimPrefix(string(answer), message), " ", err), placeholder+" <nil>")
		conn.CloseNow()
	}
	has(t, &s.heard, value)
}

func TestScrubbingDoesNotDependOnTheChunks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[ab]{1,5}`).Draw(t, "value")
		pieces := rapid.SliceOf(rapid.StringMatching(`[abc]{0,7}`)).Draw(t, "pieces")
		s := scrubbing{scrubber: newScrubber([]Secret{{Value: value, Placeholder: "#"}})}
		var got string
		for _, piece := range pieces {
			got += string(s.next([]byte(piece), false))
		}
		got += string(s.next(nil, true))
		if want := strings.ReplaceAll(strings.Join(pieces, ""), value, "#"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzFrames(f *testing.F) {
	f.Add(append(frame(1, []byte(value[:9])), frame(frameFinal, []byte(value[9:]))...))
	f.Add(frame(frameFinal|frameControl, []byte(value)))
	f.Add([]byte{frameFinal, length64, 255, 255, 255, 255, 255, 255, 255, 255})
	f.Fuzz(func(t *testing.T, data []byte) {
		frames := &scrubbedFrames{from: bufio.NewReader(iotest.OneByteReader(bytes.NewReader(data))), scrubbing: scrubbing{scrubber: newScrubber([]Secret{token})}}
		for frames.nextPiece() == nil {
			lacks(t, string(frames.ready[2:]), value)
		}
	})
}

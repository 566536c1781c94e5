package download_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/download"
	"belljar/app/registry/registrytest"
)

var first, second = bytes.Repeat([]byte("first"), 200_000), bytes.Repeat([]byte("other"), 200_000)

type scene struct {
	*testing.T
	download.Source
	path    string
	handler atomic.Value
	// asked is the Range of the latest request.
	asked atomic.Value
}

func newScene(t *testing.T) *scene {
	s := &scene{T: t, path: filepath.Join(t.TempDir(), "résumé.ipsw")}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.asked.Store(r.Header.Get("Range"))
		s.handler.Load().(http.HandlerFunc)(w, r)
	}))
	t.Cleanup(server.Close)
	s.Source = download.Source{Client: server.Client(), URL: server.URL + "/a", Stall: time.Minute}
	return s
}

func (s *scene) serve(handler http.HandlerFunc) { s.handler.Store(handler) }

func file(tag string, content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", tag)
		registrytest.Serve(w, r, content)
	}
}

func without(header string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del(header)
		next(w, r)
	}
}

func anySize(int64) error { return nil }

// half leaves the first half of the first file.
func (s *scene) half(tag string) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	s.serve(func(w http.ResponseWriter, r *http.Request) {
		file(tag, first)(registrytest.CutAfter(w, len(first)/2), r)
	})
	require.ErrorIs(s, s.Save(ctx, s.path, anySize, func(done, size int64) {
		if done == size/2 {
			cancel()
		}
	}), context.Canceled)
	require.NoFileExists(s, s.path)
}

func (s *scene) saves(want []byte) {
	s.Helper()
	require.NoError(s, s.Save(s.Context(), s.path, anySize, func(int64, int64) {}))
	got, err := os.ReadFile(s.path)
	require.NoError(s, err)
	require.True(s, bytes.Equal(want, got))
	left, _ := os.ReadDir(filepath.Dir(s.path))
	require.Len(s, left, 1)
}

func TestADownloadThatWasCutAtHalfResumes(t *testing.T) {
	s := newScene(t)
	s.half(`"1"`)
	s.serve(file(`"1"`, first))
	s.saves(first)
	require.Equal(t, "bytes=500000-", s.asked.Load())
}

func TestHalfOfAnotherFileIsNeverKept(t *testing.T) {
	for name, c := range map[string]struct {
		tag, url string
		then     http.HandlerFunc
	}{
		"a new version":       {`"1"`, "", file(`"2"`, second)},
		"If-Range is ignored": {`"1"`, "", without("If-Range", file(`"2"`, second))},
		"another URL":         {`"1"`, "b", file(`"1"`, second)},
		"no validator":        {"", "", file("", second)},
		"a weak validator":    {`W/"1"`, "", file(`W/"1"`, second)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.half(c.tag)
			s.URL += c.url
			s.serve(c.then)
			s.saves(second)
		})
	}
}

func TestAServerWithoutRangesStillGivesTheWholeFile(t *testing.T) {
	s := newScene(t)
	s.half(`"1"`)
	s.serve(without("Range", file(`"1"`, first)))
	s.saves(first)
}

func TestADownloadCanBeRefusedByItsSize(t *testing.T) {
	s := newScene(t)
	s.serve(file(`"1"`, first))
	var offered int64
	err := s.Save(t.Context(), s.path, func(size int64) error { offered = size; return errors.New("too much") }, nil)
	require.ErrorContains(t, err, "too much")
	require.EqualValues(t, len(first), offered)
}

func TestASilentServerIsAskedAgainAndThenGivenUp(t *testing.T) {
	s := newScene(t)
	s.Stall = 200 * time.Millisecond
	s.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") == "" {
			_, _ = w.Write(first[:100_000])
		}
		<-r.Context().Done()
	})
	body := s.Open(t.Context())
	defer body.Close()
	_, err := io.ReadAll(body)
	require.ErrorContains(t, err, "the server stopped sending")
	require.NotEmpty(t, s.asked.Load())
}

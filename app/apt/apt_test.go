package apt

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/stretchr/testify/require"

	"belljar/app/apt/apttest"
)

const (
	lines   = "# A comment\r\ndeb-src http://a.test/d s main\r\ndeb [ arch=amd64 signed-by=/k.gpg,/l.asc ] http://a.test/d s main contrib # too\ndeb http://[::1]:8/d t main\n"
	stanzas = "types: deb-src deb\n# A comment\nURIs: http://b.test/d\nSuites: u\n v\nComponents: main\nSigned-By: /m.pgp\n\nEnabled: no\nTypes: deb\nURIs: http://c.test\nSuites: w\n"
)

func TestBothFormsOfSourcesAreRead(t *testing.T) {
	sources, err := Sources(fstest.MapFS{
		"etc/apt/sources.list":                    {Data: []byte(lines)},
		"etc/apt/sources.list.d/debian.sources":   {Data: []byte(stanzas)},
		"etc/apt/sources.list.d/old.list.disused": {Data: []byte(lines)},
	})
	require.NoError(t, err)
	require.Equal(t, []Source{
		{"http://a.test/d", "s", []string{"main", "contrib"}, "/k.gpg /l.asc"},
		{"http://[::1]:8/d", "t", []string{"main"}, ""},
		{"http://b.test/d", "u", []string{"main"}, "/m.pgp"},
		{"http://b.test/d", "v", []string{"main"}, "/m.pgp"},
	}, sources)
}

func FuzzSources(f *testing.F) {
	f.Add(lines)
	f.Add(stanzas)
	f.Fuzz(func(t *testing.T, text string) {
		sources, _ := parseStanzas([]byte(text))
		for _, s := range append(sources, parseLines(text)...) {
			require.Len(t, strings.Fields(s.URL+" "+s.Suite), 2)
		}
	})
}

// serve offers a tool at 1.9 in one suite, and at 1.10 in another.
func serve(t *testing.T) (*apttest.Archive, Archive, []byte) {
	served, newer := apttest.New(t), apttest.Deb(t, "tool", "1.10", "Depends: libc6\n", nil)
	served.Publish(t, "stable", "arm64", "", apttest.Deb(t, "tool", "1.9", "", nil), apttest.Deb(t, "other", "3", "", nil))
	served.Publish(t, "fixes", "arm64", "Valid-Until: Fri, 1 Jan 2100 00:00:00 UTC\n", newer)
	server := httptest.NewServer(http.FileServerFS(served.Files))
	t.Cleanup(server.Close)
	return served, Archive{
		Arch: "arm64", Stall: time.Second, Client: server.Client(),
		Root: fstest.MapFS{
			"etc/apt/sources.list":           {Data: fmt.Appendf(nil, "deb [signed-by=/key] %s/ fixes main\ndeb %[1]s stable main\n", server.URL)},
			"etc/apt/trusted.gpg.d/test.gpg": {Data: served.Keyring(t)},
			"key":                            {Data: served.Keyring(t)},
		},
	}, newer
}

func TestTheNewestVersionIsDownloaded(t *testing.T) {
	_, archive, want := serve(t)
	found, err := archive.Newest(t.Context(), "to")
	require.NoError(t, err)
	require.Len(t, found, 1)
	require.Equal(t, "libc6", found["tool"].Depends)
	var done float64
	got, err := archive.Download(t.Context(), found["tool"], func(part float64) { done = part })
	require.NoError(t, err)
	require.Equal(t, want, got)
	require.InDelta(t, 1, done, 0)
}

func TestWhatWasNotSignedIsRefused(t *testing.T) {
	const release = "dists/fixes/InRelease"
	for _, c := range []struct {
		name, want string
		spoil      func(*apttest.Archive)
	}{
		{"no signature", "not signed", func(a *apttest.Archive) {
			block, _ := clearsign.Decode(a.Files[release].Data)
			a.Files[release].Data = block.Plaintext
		}},
		{"a stranger's signature", "signature is not good", func(a *apttest.Archive) {
			stranger := apttest.New(t)
			stranger.Publish(t, "fixes", "arm64", "")
			a.Files[release] = stranger.Files[release]
		}},
		{"an edited release", "signature is not good", func(a *apttest.Archive) {
			a.Files[release].Data = bytes.Replace(a.Files[release].Data, []byte("2100"), []byte("2101"), 1)
		}},
		{"text before the signed part", "not signed", func(a *apttest.Archive) {
			a.Files[release].Data = append([]byte("Codename: fixes\n\n"), a.Files[release].Data...)
		}},
		{"another suite's release", `signed for "stable"`, func(a *apttest.Archive) { a.Files[release] = a.Files["dists/stable/InRelease"] }},
		{"an old release", "valid only until", func(a *apttest.Archive) {
			a.Publish(t, "fixes", "arm64", "Valid-Until: Mon, 01 Jan 2024 00:00:00 UTC\n")
		}},
		{"an edited index", "not the file that was signed", func(a *apttest.Archive) { a.Files["dists/fixes/main/binary-arm64/Packages.gz"].Data[20]++ }},
		{"an edited package", "not the file that was signed", func(a *apttest.Archive) {
			for name, f := range a.Files {
				if strings.HasPrefix(name, "pool/") {
					f.Data[100]++
				}
			}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			served, archive, _ := serve(t)
			c.spoil(served)
			found, err := archive.Newest(t.Context(), "tool")
			if err == nil {
				_, err = archive.Download(t.Context(), found["tool"], nil)
			}
			require.ErrorContains(t, err, c.want)
		})
	}
}

package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/app/client"
	"belljar/app/rules"
)

// addedFields are those of a record that the first format lacked.
const addedFields = `"taken_over": true,
  "launch": {
    "command": "serve",
    "cwd": "/app",
    "root": true,
    "services": {
      "web": 80
    },
    "wait_for": [
      {
        "service": "web"
      }
    ],
    "sidecars": [
      {
        "name": "db",
        "image": "redis:7",
        "digest": "sha256:4e"
      }
    ],
    "owner": true
  },
  "recipe": {
    "layers": [
      {
        "run": "true"
      }
    ],
    "network": {
      "default": "deny"
    }
  },
  "from": "base",
  "from_checkpoint": "cp_aaaaaaaaaaaaaaaa",
  "notice": "It is so.",
  "saved": {
    "capabilities": [
      "save"
    ],
    "commands": [
      "7"
    ],
    "taken_over": true,
    "pasted": true
  }`

func TestTheStoredFormatOfACopyThatIsSaved(t *testing.T) {
	s := storedWith(t, `"taken_over": true`, addedFields)
	require.NoError(t, s.update(func(*record) {}))
	written, err := os.ReadFile(filepath.Join(s.dir(), recordFile))
	require.NoError(t, err)
	require.Equal(t, strings.NewReplacer(`"taken_over": true`, addedFields, `"version": 1`, `"version": 2`).Replace(stored)+"\n", string(written))
	v := s.View()
	require.True(t, v.Phase == client.Stopped && v.Suspended && v.Saved && v.From == "base" && v.Notice == "It is so.", "%+v", v)
}

func TestTheNarrowestNetworkAllowsNothingThatEitherDenies(t *testing.T) {
	rule := rapid.SampledFrom([]string{"a.test", "*.a.test", "x.a.test", "b.test:22", "GET a.test/docs/*", "POST x.a.test/*"})
	network := rapid.Custom(func(t *rapid.T) *rules.Set {
		set, err := rules.Compile(client.Network{
			Default: rapid.SampledFrom([]string{"deny", "ask", "allow"}).Draw(t, "default"),
			Allow:   rapid.SliceOfN(rule, 0, 3).Draw(t, "allow"), Deny: rapid.SliceOfN(rule, 0, 2).Draw(t, "deny"),
		})
		require.NoError(t, err)
		return set
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := network.Draw(t, "a"), network.Draw(t, "b")
		both, err := rules.Compile(narrowest(a.Network(), b.Network()))
		require.NoError(t, err)
		for _, host := range []string{"a.test", "x.a.test", "y.a.test", "b.test"} {
			for _, method := range []string{"GET", "POST"} {
				allows := func(s *rules.Set) bool {
					return s.Covers(host, 443) && s.DecideRequest(host, 443, method, "/docs/x").Verdict == rules.Allow
				}
				require.False(t, allows(both) && (!allows(a) || !allows(b)), "%s %s", method, host)
			}
		}
	})
}

func TestReservationsGoBeforeSandboxesDo(t *testing.T) {
	l := laptopLedger()
	var gone []string
	for _, name := range []string{"older", "newer"} {
		_, err := l.reserve(size{2048, 1}, func() { gone = append(gone, name) })
		require.NoError(t, err)
	}
	_, err := l.reserve(size{1, 1}, nil)
	require.Error(t, err)
	_, err = l.claim("sandbox", size{1024, 1}, 0)
	require.NoError(t, err)
	require.False(t, l.makeRoom())
	require.Equal(t, []string{"newer"}, gone)
	l.recount("sandbox", size{5000, 1})
	require.True(t, l.makeRoom())
	require.Equal(t, []string{"newer", "older"}, gone)
}

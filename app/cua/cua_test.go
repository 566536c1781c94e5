package cua

import (
	"context"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/settings"
	"belljar/app/tokens"
)

func TestTheManualHasEveryCommand(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cua.md")
	require.NoError(t, err)
	for name := range commands {
		assert.Contains(t, string(manual), "`"+name+"`")
	}
}

func TestHowLinksEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var links Links
		maker := new(tokens.Caller)
		var access context.Context
		var lose context.CancelFunc
		for name, end := range map[string]func(*Link){
			"expiry":  func(*Link) { time.Sleep(time.Minute + time.Second) },
			"revoked": func(l *Link) { require.NoError(t, links.Revoke("sb", l.ID, maker)) },
			"lost":    func(*Link) { lose() },
		} {
			access, lose = context.WithCancel(t.Context())
			link, secret, err := links.Create(access, "sb", maker, client.CuaLinkRequest{TTLS: 60}, new(settings.Config))
			require.NoError(t, err)
			require.Error(t, links.Revoke("sb", link.ID, new(tokens.Caller)))
			_, before := links.Admit(secret)
			end(link)
			_, after := links.Admit(secret)
			assert.True(t, before == nil && after != nil && link.Life.Err() != nil, name)
			lose()
		}
	})
}

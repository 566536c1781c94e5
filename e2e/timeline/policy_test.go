//go:build guest

package timeline

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// probe is an extension, and a page that says in its title whether that runs.
// The page loads again a few times, as an extension may start after it.
var probe = map[string]string{
	"manifest.json": `{"manifest_version":3,"name":"probe","version":"1",
		"content_scripts":[{"matches":["<all_urls>"],"js":["mark.js"],"run_at":"document_start"}]}`,
	"mark.js": `document.documentElement.dataset.extension = "on"`,
	"page.html": `<script>
		const extension = document.documentElement.dataset.extension, round = +location.search.slice(1);
		if (extension || round === 4) document.title = "extension " + (extension ?? "off");
		else setTimeout(() => location.search = round + 1, 1000);
	</script>`,
}

// testBrowserPolicy asks for both on the command line, as an agent could. The
// second round shows that the probe would have seen them.
func (b box) testBrowserPolicy(t *testing.T) {
	for name, content := range probe {
		require.NoError(t, b.Agent.WriteFile(t.Context(), b.id, "probe/"+name, strings.NewReader(content)))
	}
	for _, want := range []string{"off", "on"} {
		id := must(b.Agent.ExecBackground(t.Context(), b.id, client.ExecRequest{Command: fmt.Sprintf(
			"chromium --user-data-dir=$HOME/%s --remote-debugging-port=9222 --load-extension=$HOME/probe --noerrdialogs ~/probe/page.html", want),
		}))(t).ID
		var title string
		rig.Eventually(t, 3*time.Minute, func() error {
			for _, w := range must(b.Agent.Windows(t.Context(), b.id))(t).Windows {
				if title = w.Title; strings.HasPrefix(title, "extension o") {
					return nil
				}
			}
			return errors.New("the last window is " + title)
		})
		require.Contains(t, title, "extension "+want)
		require.Equal(t, want+"\n", b.Run(t, b.id, "(: </dev/tcp/127.0.0.1/9222) 2>/dev/null && echo on || echo off"), "remote debugging")
		require.NoError(t, b.Agent.StopProcess(t.Context(), b.id, id))

		b.Set(t, "guards.browser_debugging", true)
		b.Set(t, "guards.browser_extensions", true)
		must(b.Owner.SetNetwork(t.Context(), b.id, client.Network{}))(t)
	}
}

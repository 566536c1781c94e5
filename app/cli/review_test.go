package cli

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
)

func TestReviewOfADeletedSandboxThatLeftNothing(t *testing.T) {
	scriptDaemon(t, func(r *http.Request) any {
		switch r.URL.Path {
		case "/v1/history":
			return client.History{Sandboxes: []client.PastSandbox{{ID: "sb_a", Name: "r", Timeline: true}}}
		case "/v1/sandboxes/sb_a/changes":
			return client.Changes{AsOf: time.Now()}
		}
		return client.Error{Code: client.CodeNotFound, Detail: "There is no sandbox."}
	})
	if got := run(t, "review", "r"); got.status != 0 || !strings.Contains(got.stderr, "Nothing waits") {
		t.Errorf("%+v", got)
	}
	if got := run(t, "review", "other"); got.status == 0 {
		t.Errorf("%+v", got)
	}
}

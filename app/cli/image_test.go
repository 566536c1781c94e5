package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func pulled(img client.Image) func(http.ResponseWriter) {
	data, _ := json.Marshal(img)
	return func(w http.ResponseWriter) {
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", client.FolderEventDone, data)
	}
}

func TestTheShellsCredentialsReachEveryImageOfARunningDaemon(t *testing.T) {
	const private, stored = "127.0.0.1:1/team/app:1", "127.0.0.1:1/team/old:1"
	t.Setenv("BELLJAR_REGISTRY", "127.0.0.1:1")
	t.Setenv("BELLJAR_REGISTRY_USERNAME", "me")
	t.Setenv("BELLJAR_REGISTRY_PASSWORD", "hunter2")
	recipe := filepath.Join(t.TempDir(), "mine.toml")
	must(t, os.WriteFile(recipe, []byte("image = '"+private+"'\n[[layers]]\nrun = 'true'"), 0o600))
	for _, args := range [][]string{
		{"image", "build", recipe},
		{"up", "--sidecar", private, "--sidecar", stored, "--sidecar", "127.0.0.1:2/other:1"},
		{"pool", "set", "tests", "--image", private},
	} {
		t.Run(args[0], func(t *testing.T) {
			pulls := make(chan client.PullRequest, 3)
			scriptDaemon(t, func(r *http.Request) any {
				var body client.PullRequest
				_ = json.NewDecoder(r.Body).Decode(&body)
				switch r.URL.Path {
				case "/v1/images":
					return client.ImageList{Images: []client.Image{{Tags: []string{stored}}}}
				case "/v1/images/pull":
					pulls <- body
					return pulled(client.Image{Name: body.Reference})
				}
				return client.Error{Code: client.CodeExists, Detail: "It was asked."}
			})
			require.Contains(t, run(t, args...).stderr, "It was asked.")
			require.Len(t, pulls, 1)
			require.Equal(t, client.PullRequest{Reference: private, Credentials: &client.Credentials{Username: "me", Password: "hunter2"}}, <-pulls)
		})
	}
}

func TestAPullGivesTheNameThatWasAskedFor(t *testing.T) {
	scriptDaemon(t, func(*http.Request) any {
		return pulled(client.Image{Name: "127.0.0.1:1/a:1", Tags: []string{"mine", "127.0.0.1:1/a:latest", "127.0.0.1:1/a:1"}})
	})
	assert.Contains(t, run(t, "image", "pull", "127.0.0.1:1/A").stdout, "--image 127.0.0.1:1/a:latest`")
	assert.Contains(t, run(t, "image", "pull", "127.0.0.1:1/a", "--name", "Mine").stdout, "--image mine`")
}

func TestMistakesWithImagesAreNamed(t *testing.T) {
	emptyHome(t)
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("Dockerfile", nil, 0o600))
	assert.Contains(t, run(t, "image", "build", "Dockerfile").stderr, "Dockerfile is not a recipe file")
	assert.Contains(t, run(t, "image", "export", "linux", "-").stderr, "not to standard output")
	assert.Contains(t, run(t, "up", "--layer", "apt=").stderr, "KIND=VALUE")
}

package tray

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func TestNewOffersWhatThisComputerCanRun(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{
			"runtimes": []client.Runtime{{Name: "wsb", Available: true}},
			"remotes":  []client.Remote{{Name: "attic", Location: "direct:attic", Online: true}, {Name: "off"}},
			"images": []client.Image{
				{Name: "linux", OS: "linux"}, {Name: "office", OS: "linux"}, {Name: "redis", OS: "linux", Headless: true}, {Name: "windows", OS: "windows"},
			},
		})
	}))
	defer server.Close()
	linux, office, attic := system{label: "Linux"}, system{label: "Linux (office)", image: "office"}, system{label: "Linux, on the computer attic", on: "direct:attic"}
	for host, want := range map[string][]system{
		"linux":   {linux, office, attic},
		"windows": {linux, {label: "Windows", image: "windows"}, office, attic},
		"macos":   {linux, office, {label: "macOS (is set up first)", image: "macos", unready: true}, attic},
	} {
		tray := &Tray{state: state{offersSetup: host == "windows", offersMacOS: host == "macos"}, shell: &screen{}}
		require.Equal(t, want, tray.listSystems(t.Context(), client.New(server.URL, "")), host)
	}
}

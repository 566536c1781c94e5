//go:build guest && unix

package folders_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func TestABrowsersDownloadIsOffered(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename="report.csv"`)
		_, _ = io.WriteString(w, "a,b\n")
	}))
	defer site.Close()
	ref, port := useBox(t), site.Listener.Addr().(*net.TCPAddr).Port
	_, err := daemon.Owner.SetNetwork(t.Context(), ref, client.Network{HostPorts: []int{port}})
	must(t, err)
	belljar(t, 0, "open", "box", fmt.Sprintf("http://localhost:%d/", port))
	rig.Eventually(t, 90*time.Second, func() error {
		changes, err := daemon.Owner.Changes(t.Context(), ref)
		if err == nil && (len(changes.Downloads) != 1 || changes.Downloads[0].Path != "~/Downloads/report.csv") {
			err = fmt.Errorf("the downloads are %+v", changes.Downloads)
		}
		return err
	})
	saved := newFolder(t, "saved", files{"report.csv": "mine"})
	belljar(t, 0, "review", "save", "box", "--to", saved.dir)
	saved.has(files{"report.csv": "mine", "report (2).csv": "a,b\n"})
}

//go:build guest

package use

import (
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"belljar/app/client"
)

func TestATicketReachesWhatItWasGrantedAndNoMore(t *testing.T) {
	for grant, link := range map[string]client.ViewerLinkRequest{
		"none": {}, "files": {Files: true}, "clipboard": {Clipboard: true}, "terminal": {Terminal: true},
	} {
		made, err := daemon.Agent.ViewerLink(t.Context(), box(t), link)
		check(t, err)
		_, ticket, _ := strings.Cut(made.URL, "#ticket=")
		for _, c := range []struct{ needs, method, route, body string }{
			{"files", "PUT", file("by-ticket"), "x"},
			{"files", "GET", file("by-ticket"), ""},
			{"files", "DELETE", file("by-ticket"), ""},
			{"files", "GET", "/dir", ""},
			{"clipboard", "PUT", "/clipboard", `{"text":"x"}`},
			{"clipboard", "GET", "/clipboard", ""},
			{"a token", "POST", "/exec", `{"command":"true"}`},
			{"a token", "POST", "/actions", `{"actions":[]}`},
		} {
			got := call(t, c.method, c.route, c.body, "Authorization", "Bearer "+ticket)
			if c.needs != grant {
				got.expect(t, http.StatusForbidden, "forbidden")
			} else if got.status/100 != 2 {
				t.Errorf("%s with its grant: got %d %s", got.asked, got.status, got.body)
			}
		}

		asABrowser := &websocket.DialOptions{Subprotocols: []string{client.TerminalProtocol, "belljar.ticket." + ticket}}
		conn, _, err := websocket.Dial(patient(t), request(t, "GET", "/terminal", "").URL.String(), asABrowser)
		if (err == nil) != (grant == "terminal") {
			t.Errorf("a terminal with the grant %s: %v", grant, err)
		}
		if err == nil {
			_ = conn.CloseNow()
		}
	}
}

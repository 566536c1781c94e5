//go:build guest

package viewer

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/home"
)

func ticketOf(link *client.ViewerLink) string {
	_, ticket, _ := strings.Cut(link.URL, "#ticket=")
	return ticket
}

func statusOf(t *testing.T, secret, method, path string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, daemon.URL+path, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

// reachable walks every route of the API with a ticket, and lists those that let it in.
func reachable(t *testing.T, ticket, ref string) (routes []string) {
	t.Helper()
	data, err := daemon.Owner.OpenAPI(t.Context())
	require.NoError(t, err)
	var api struct {
		Paths map[string]map[string]struct{ Security []any }
	}
	require.NoError(t, json.Unmarshal(data, &api))
	parameter := regexp.MustCompile(`\{\w+\}`)
	for path, methods := range api.Paths {
		for method, operation := range methods {
			method = strings.ToUpper(method)
			refusal := http.StatusForbidden
			if strings.HasPrefix(path, "/cua/") {
				refusal = http.StatusUnauthorized // Only the secret in its path counts.
			}
			if operation.Security != nil && statusOf(t, ticket, method, parameter.ReplaceAllString(path, ref)) != refusal {
				routes = append(routes, method+" "+strings.Replace(path, "/v1/sandboxes/{ref}", "S", 1))
			}
		}
	}
	return routes
}

func TestATicketReachesItsGrantsAndNothingElse(t *testing.T) {
	viewing := []string{"POST S/viewer/sessions", "GET S/viewer/state", "GET S/viewer/screen", "GET S/viewer/sound"}
	for req, granted := range map[client.ViewerLinkRequest][]string{
		{}:               nil,
		{ViewOnly: true}: nil,
		{Owner: true}: {
			"GET S/timeline", "GET S/timeline/thumbnails/{thumbnail}", "GET S/timeline/verify", "GET S/timeline/export", "GET S/recording",
			"PUT S/takeover", "DELETE S/takeover", "DELETE S/tasks/{id}",
		},
		{Clipboard: true}: {"GET S/clipboard", "PUT S/clipboard"},
		{Files: true}:     {"GET S/dir", "GET S/files", "PUT S/files", "DELETE S/files"},
		{Terminal: true}:  {"GET S/terminal"},
	} {
		if !req.ViewOnly {
			granted = append(granted, "PUT S/screen")
		}
		ticket := ticketOf(newLink(t, daemon.Owner, shared(t), req))
		require.ElementsMatch(t, slices.Concat(viewing, granted), reachable(t, ticket, shared(t)), "%+v", req)
	}
	require.NoError(t, daemon.Owner.HandBack(t.Context(), shared(t)))

	other, err := daemon.Owner.CreateAsync(t.Context(), client.CreateRequest{MemoryMB: 512, Cold: true})
	require.NoError(t, err)
	defer func() { require.NoError(t, daemon.Owner.Delete(t.Context(), other.ID)) }()
	ticket := ticketOf(newLink(t, daemon.Owner, shared(t), everyGrant))
	require.Empty(t, reachable(t, ticket, other.ID))

	stored, err := os.ReadFile(home.Home(daemon.Home).ViewerLinks())
	require.NoError(t, err)
	require.NotContains(t, string(stored)+daemon.Log(), "bjv_")
}

// dialScreen is an RFB client that is not the viewer's page, past its handshake.
func dialScreen(t *testing.T, link *client.ViewerLink) net.Conn {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	socket, _, err := websocket.Dial(ctx, daemon.URL+"/v1/sandboxes/"+shared(t)+"/viewer/screen", &websocket.DialOptions{
		Subprotocols: []string{client.ViewerScreenProtocol, client.TicketProtocol + ticketOf(link)},
	})
	require.NoError(t, err)
	conn := websocket.NetConn(ctx, socket, websocket.MessageBinary)
	_, err = conn.Write([]byte("RFB 003.008\n\x01\x01"))
	require.NoError(t, err)
	_, err = io.CopyN(io.Discard, conn, 12+2+4+24+int64(len("Belljar")))
	require.NoError(t, err)
	return conn
}

// typeRaw sends a letter and a clipboard, and waits until the daemon has read both.
func typeRaw(t *testing.T, conn net.Conn, letter byte) {
	t.Helper()
	_, err := conn.Write([]byte{
		4, 1, 0, 0, 0, 0, 0, letter, 4, 0, 0, 0, 0, 0, 0, letter,
		6, 0, 0, 0, 0, 0, 0, 1, letter,
		3, 0, 0, 0, 0, 0, 0, 1, 0, 1, // a request for the screen
	})
	require.NoError(t, err)
	_, err = conn.Read(make([]byte, 1))
	require.NoError(t, err)
}

func TestViewOnlyHoldsAgainstAClientThatSendsInput(t *testing.T) {
	form := openForm(t)
	require.NoError(t, daemon.Agent.SetClipboard(t.Context(), shared(t), "untouched"))
	watcher := dialScreen(t, newLink(t, daemon.Agent, shared(t), client.ViewerLinkRequest{ViewOnly: true}))
	_, err := watcher.Write([]byte{5, 1, 0, 9, 0, 9, 5, 0, 0, 9, 0, 9}) // a click at 9, 9
	require.NoError(t, err)
	typeRaw(t, watcher, 'n')
	typeRaw(t, dialScreen(t, newLink(t, daemon.Agent, shared(t), everyGrant)), 'y')

	awaitNotes(t, "y")
	pointer, err := daemon.Agent.Cursor(t.Context(), shared(t))
	require.NoError(t, err)
	require.Equal(t, form.Places.Notes, *pointer)
	clipboard, err := daemon.Agent.Clipboard(t.Context(), shared(t))
	require.NoError(t, err)
	require.Equal(t, "untouched", clipboard)
}

func TestALinkEndsWithItsMakersAccess(t *testing.T) {
	setAgents := func(open bool) error {
		_, err := daemon.Owner.Update(t.Context(), shared(t), client.UpdateRequest{Agents: &open})
		return err
	}
	for name, takeAway := range map[string]func(name string) error{
		"deleted":  func(name string) error { return daemon.Owner.DeleteToken(t.Context(), name) },
		"shut-out": func(string) error { return setAgents(false) },
	} {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, setAgents(true))
			token, err := daemon.Owner.CreateToken(t.Context(), client.TokenRequest{Name: name})
			require.NoError(t, err)
			link := newLink(t, client.New(daemon.URL, token.Token), shared(t), everyGrant)
			page, screen := openTab(t, link.URL), dialScreen(t, link)
			page.awaitDesktop()

			require.NoError(t, takeAway(name))
			page.awaitText("Whoever made it has lost access")
			_, err = io.Copy(io.Discard, screen)
			require.False(t, errors.Is(err, context.DeadlineExceeded), "the screen stays open")
			require.Contains(t, []int{401, 404}, statusOf(t, ticketOf(link), http.MethodGet, "/v1/sandboxes/"+shared(t)+"/clipboard"))
		})
	}
}

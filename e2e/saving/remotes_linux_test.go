package saving

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/home"
)

func (s *site) ownerToken() string { return must(home.ReadText(s.home.OwnerToken()))(s) }

// tunnel forwards another loopback port to a daemon, as ssh -L does.
func (s *site) tunnel() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(s)
	s.Cleanup(func() { _ = listener.Close() })
	target := strings.TrimPrefix(s.url, "http://")
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
			go func() { _, _ = io.Copy(near, far); _ = near.Close() }()
		}
	}()
	return "http://" + listener.Addr().String()
}

func (s *site) attach(name string, settings client.RemoteSettings) *client.Remote {
	s.Helper()
	return must(s.owner.AddRemote(s.ctx, client.RemoteRequest{Name: name, RemoteSettings: settings}))(s)
}

// twoSites returns a daemon, and the one that it has attached as "box".
func twoSites(t *testing.T, agents bool) (here, there *site) {
	t.Parallel()
	here, there = newSite(t), newSite(t)
	here.attach(" Box", client.RemoteSettings{URL: there.tunnel() + "/", Token: "\ufeff" + there.ownerToken() + "\r\n", Agents: &agents})
	return here, there
}

func (s *site) titles(c *client.Client) (titles []string) {
	for _, sandbox := range must(c.List(s.ctx))(s).Sandboxes {
		titles = append(titles, sandbox.Title())
	}
	return titles
}

func (s *site) make(c *client.Client, name, on string) *client.Sandbox {
	s.Helper()
	return must(c.Create(s.ctx, client.CreateRequest{Name: name, On: on}))(s)
}

func (s *site) next(events *client.EventStream, kind string) client.Event {
	s.Helper()
	defer time.AfterFunc(10*time.Second, events.Close).Stop()
	for {
		if event := must(events.Next())(s); event.Type == kind {
			return event
		}
	}
}

func (s *site) call(method, url, credential string) (status int, body string) {
	s.Helper()
	req := must(http.NewRequestWithContext(s.ctx, method, url, nil))(s)
	req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(credential))
	resp := must(http.DefaultTransport.RoundTrip(req))(s)
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body))(s))
}

func (s *site) status(method, url, credential string) int {
	status, _ := s.call(method, url, credential)
	return status
}

func TestAnotherMachinesSandboxesAreUsedFromHere(t *testing.T) {
	here, there := twoSites(t, false)
	there.attach("back", client.RemoteSettings{URL: here.url, Token: here.ownerToken()})
	started := must(here.owner.CreateAsync(here.ctx, client.CreateRequest{Name: "Web", On: " Direct:BOX", Labels: map[string]string{"k": "v"}}))(t)
	web := must(here.owner.WaitReady(here.ctx, started.ID, nil))(t)
	require.Equal(t, []string{"direct:box:" + there.get("web").ID, "Web", "direct:box", "direct:box:Web"}, []string{web.ID, web.Name, web.Location, web.Ref})
	here.exec("web", "far")
	require.Equal(t, "far far", there.words("local:web"))
	require.Len(t, must(here.owner.List(here.ctx, "k=v"))(t).Sandboxes, 1)
	require.Empty(t, must(here.owner.List(here.ctx, "k=w"))(t).Sandboxes)

	here.make(here.owner, "web", "")
	require.Equal(t, []string{"web", "direct:box:Web"}, here.titles(here.owner), "a circle shows nothing twice")
	here.refused(here.owner.Delete(here.ctx, "WEB"), client.CodeAmbiguous, "local:web, direct:box:Web")
	require.Equal(t, []string{"far far", "none "}, []string{here.words("direct:box:web"), here.words("local:web")})
	for _, ref := range []string{there.get("local:web").ID, "direct:box", "direct:box:", "direct:box:..", "direct:box:direct:back:web", "direct:nope:web"} {
		here.refused(errorOf(here.owner.Get(here.ctx, ref)), client.CodeNotFound, "")
	}
	here.refused(errorOf(here.owner.Create(here.ctx, client.CreateRequest{On: "box"})), client.CodeInvalidPlacement, "local, direct:box")
	here.refused(errorOf(here.owner.Create(here.ctx, client.CreateRequest{Name: "web", On: "direct:box"})), client.CodeExists, "On box: ")
	here.refused(errorOf(here.owner.Create(here.ctx, client.CreateRequest{On: "direct:box", Folders: []client.Folder{{Path: t.TempDir()}}})), client.CodeUnsupported, "belljar cp")

	saved := here.checkpoint(here.owner, web.ID, "saved")
	require.Equal(t, []string{"direct:box:saved"}, here.listed(here.owner))
	require.Equal(t, web.ID, must(here.owner.Checkpoints(here.ctx, web.ID))(t).Checkpoints[0].Sandbox)
	here.exec(web.ID, "later")
	require.Equal(t, web.ID, must(here.owner.Rollback(here.ctx, web.ID, saved.ID))(t).ID)
	var told []string
	forks := must(here.owner.ForkCheckpoint(here.ctx, saved.Name, client.ForkRequest{}, func(f client.Fork) { told = append(told, f.Sandbox.ID) }))(t)
	require.Equal(t, []string{forks.Forks[0].Sandbox.ID}, told)
	require.Equal(t, []string{"far far", "far far"}, []string{here.words(told[0]), here.words(here.fork(here.owner, web.Ref).ID)})

	here.set("default.on", "direct:box")
	once := func() string {
		return must(here.owner.Create(here.ctx, client.CreateRequest{}, client.IdempotencyKey("k")))(t).ID
	}
	require.True(t, client.IsRemote(once()) && once() == once()) //nolint:staticcheck // The repeat is the point.
	require.Equal(t, client.Local, here.fork(here.owner, "local:web").Location)

	require.NoError(t, here.owner.Delete(here.ctx, web.Ref))
	require.Contains(t, here.timeline(web.ID), "later")
	require.NoError(t, here.owner.RemoveRemote(here.ctx, "BOX"))
	here.refused(errorOf(here.owner.Get(here.ctx, told[0])), client.CodeNotFound, "no machine")
	require.NotContains(t, must(home.ReadText(here.home.RemoteTokens()))(t), strings.TrimSpace(there.ownerToken()))
}

func TestAnAgentIsOnlyAnAgentOnAnotherMachine(t *testing.T) {
	here, there := twoSites(t, false)
	private := here.make(here.owner, "private", "direct:box")
	here.refused(errorOf(here.agent.Create(here.ctx, client.CreateRequest{On: "direct:box"})), client.CodeForbidden, "--agents")
	here.refused(errorOf(here.agent.Get(here.ctx, private.ID)), client.CodeNotFound, "")
	require.Empty(t, must(here.agent.Remotes(here.ctx))(t).Remotes)

	must(here.owner.UpdateRemote(here.ctx, "box", client.RemoteSettings{Agents: new(true)}))(t)
	require.Equal(t, []client.Remote{{Name: "box", Location: "direct:box", Agents: true, Online: true}}, must(here.agent.Remotes(here.ctx))(t).Remotes)
	other := client.New(here.url, must(here.owner.CreateToken(here.ctx, client.TokenRequest{Name: "other", Profile: "offline"}))(t).Token)
	heard := must(other.Events(here.ctx))(t)
	defer heard.Close()
	here.next(heard, client.EventReset)
	mine := here.make(here.agent, "mine", "direct:box")
	theirs := here.make(other, "theirs", "direct:box")
	require.Equal(t, "offline", theirs.Profile)
	require.Equal(t, theirs.ID, here.next(heard, client.EventPhase).Sandbox.ID, "it heard of another agent's sandbox")
	require.Equal(t, []string{"direct:box:mine"}, here.titles(here.agent))
	for _, ref := range []string{private.ID, private.Ref, "private", theirs.ID} {
		here.refused(errorOf(here.agent.Exec(here.ctx, ref, client.ExecRequest{Command: "x"})), client.CodeNotFound, "")
	}
	for _, err := range []error{
		errorOf(here.agent.Create(here.ctx, client.CreateRequest{On: "direct:box", Profile: "web"})),
		errorOf(here.agent.Create(here.ctx, client.CreateRequest{On: "direct:box", Network: &client.Network{Default: "allow"}})),
		errorOf(here.agent.Exec(here.ctx, mine.ID, client.ExecRequest{Command: "x", Root: true})),
		errorOf(here.agent.ViewerLink(here.ctx, mine.ID, client.ViewerLinkRequest{Owner: true})),
		errorOf(here.agent.Timeline(here.ctx, mine.ID, client.TimelineQuery{})),
	} {
		here.refused(err, client.CodeForbidden, "")
	}
	require.NoError(t, here.owner.TakeOver(here.ctx, mine.ID))
	here.refused(errorOf(here.agent.Exec(here.ctx, mine.ID, client.ExecRequest{Command: "x"})), client.CodeTakenOver, "")
	require.NoError(t, here.owner.HandBack(here.ctx, mine.ID))
	require.NoError(t, here.owner.StopAgents(here.ctx))
	here.refused(errorOf(here.agent.Exec(here.ctx, mine.ID, client.ExecRequest{Command: "x"})), client.CodeForbidden, "stopped all agents")
	require.NoError(t, here.owner.ReleaseAgents(here.ctx))

	lease := must(here.agent.Lease(here.ctx, client.CreateRequest{Name: "leased", On: "direct:box"}))(t)
	must(here.agent.WaitReady(here.ctx, lease.Sandbox.ID, nil))(t)
	lease.Close()
	here.await("the lease's end", func() bool { return client.IsCode(errorOf(there.owner.Get(here.ctx, "leased")), client.CodeNotFound) })

	// A link leads here, does what it grants, and outlasts this daemon but not its maker.
	page, ticket, _ := strings.Cut(must(other.ViewerLink(here.ctx, theirs.ID, client.ViewerLinkRequest{ViewOnly: true}))(t).URL, "#ticket=")
	require.Equal(t, here.url+"/viewer/"+theirs.ID, page)
	cua := strings.TrimPrefix(must(other.CreateCuaLink(here.ctx, theirs.ID, client.CuaLinkRequest{}))(t).URL, here.url)
	here.quitAndStart()
	require.Equal(t, []string{"direct:box:mine"}, here.titles(here.agent))
	path := here.url + "/v1/sandboxes/" + theirs.ID
	_, answer := here.call("POST", path+"/viewer/sessions", ticket)
	var session client.ViewerSession
	require.NoError(t, json.Unmarshal([]byte(answer), &session))
	require.Equal(t, []int{200, 200, 403, 403, 403, 403, 401}, []int{
		here.status("POST", path+"/viewer/sessions", session.Key), here.status("GET", here.url+cua+"/status", ""),
		here.status("GET", path+"/clipboard", ticket), here.status("DELETE", path, ticket), here.status("GET", here.url+"/v1/sandboxes", ticket),
		here.status("POST", here.url+"/v1/sandboxes/"+mine.ID+"/viewer/sessions", ticket),
		here.status("POST", path+"/viewer/sessions", strings.SplitN(ticket, "_", 3)[2]),
	})
	require.Len(t, must(there.owner.Tokens(here.ctx))(t).Tokens, 3)
	require.NoError(t, here.owner.DeleteToken(here.ctx, "other"))
	require.Equal(t, 401, here.status("POST", path+"/viewer/sessions", session.Key))
	here.await("its token there to go", func() bool { return len(must(there.owner.Tokens(here.ctx))(t).Tokens) == 2 })

	must(here.owner.UpdateRemote(here.ctx, "box", client.RemoteSettings{Agents: new(false)}))(t)
	require.Empty(t, here.titles(here.agent))
	require.Len(t, must(there.owner.Tokens(here.ctx))(t).Tokens, 1)
}

func TestAnotherMachinesApprovalsAndAlertsReachTheOwner(t *testing.T) {
	here, there := twoSites(t, true)
	events := must(here.owner.EventsAnswering(here.ctx))(t)
	defer events.Close()
	web := here.make(here.agent, "web", "direct:box")
	asked := must(here.agent.RequestApproval(here.ctx, web.ID, client.ApprovalRequest{Kind: client.ApprovalHost, Subject: "a.test"}))(t)
	event := here.next(events, client.EventApproval)
	require.Equal(t, []string{"direct:box", asked.ID, web.ID, web.Ref}, []string{event.Location, event.Approval.ID, event.Approval.Sandbox, event.Approval.SandboxName})
	require.Equal(t, asked.ID, must(here.owner.Approvals(here.ctx))(t).Approvals[0].ID)
	here.refused(errorOf(here.agent.Answer(here.ctx, asked.ID, client.Answer{Allow: true})), client.CodeForbidden, "")
	here.refused(errorOf(here.owner.Answer(here.ctx, asked.ID, client.Answer{Allow: true, SaveTo: t.TempDir()})), client.CodeUnsupported, "")
	must(here.owner.Answer(here.ctx, asked.ID, client.Answer{Allow: true}))(t)
	require.Equal(t, client.ApprovalAllowed, must(here.agent.Approval(here.ctx, web.ID, asked.ID, time.Second))(t).Status)
	require.NotEmpty(t, there.get("web").Network.Allow)

	require.Error(t, errorOf(here.agent.Exec(here.ctx, web.ID, client.ExecRequest{Command: "x", Root: true})))
	require.Equal(t, web.Ref, here.next(events, client.EventAlert).Sandbox.Ref)
}

func TestForwardsAndLinksLeadToAnotherMachine(t *testing.T) {
	here, there := twoSites(t, true)
	here.set("remotes.timeout_s", 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
	defer server.Close()
	echo := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer echo.Close()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			data, _ := io.ReadAll(conn)
			_, _ = io.WriteString(conn, strings.Repeat(string(data), 1<<19))
			_ = conn.Close()
		}
	}()
	services := map[string]int{"web": server.Listener.Addr().(*net.TCPAddr).Port, "echo": echo.Addr().(*net.TCPAddr).Port}
	web := must(here.agent.Create(here.ctx, client.CreateRequest{Name: "web", On: "direct:box", Services: services}))(t)

	forward := must(here.owner.Forward(here.ctx, "web", client.ForwardRequest{Service: "echo"}))(t)
	require.Equal(t, []client.Forward{*forward}, must(here.owner.Forwards(here.ctx, web.ID))(t).Forwards)
	require.Empty(t, must(there.owner.Forwards(here.ctx, "web"))(t).Forwards)
	conn := must(net.Dial("tcp", forward.Address))(t).(*net.TCPConn)
	defer conn.Close()
	must(io.WriteString(conn, "0123456789"))(t)
	require.NoError(t, conn.CloseWrite())
	back := string(must(io.ReadAll(conn))(t))
	require.True(t, back == strings.Repeat("0123456789", 1<<19), "%d bytes came back after a half-close", len(back))
	here.refused(errorOf(here.agent.ServiceLink(here.ctx, web.ID, "nope", client.ServiceLinkRequest{})), client.CodeNotFound, "echo, web")

	visit := func(link *client.ServiceLink) int {
		req := must(http.NewRequestWithContext(here.ctx, http.MethodGet, link.URL, nil))(t)
		req.Header.Set(client.LinkHeader, link.Headers[client.LinkHeader])
		resp := must(http.DefaultTransport.RoundTrip(req))(t)
		defer resp.Body.Close()
		return resp.StatusCode
	}
	agents := must(here.agent.ServiceLink(here.ctx, web.ID, "web", client.ServiceLinkRequest{}))(t)
	owners := must(here.owner.ServiceLink(here.ctx, web.ID, "web", client.ServiceLinkRequest{}))(t)
	require.Equal(t, 200, visit(agents))
	require.Len(t, must(here.owner.ServiceLinks(here.ctx, web.ID))(t).Links, 2)
	require.NoError(t, there.owner.TakeOver(here.ctx, "web"))
	here.await("the agent's link to be shut out", func() bool { return visit(agents) == http.StatusLocked })
	require.Equal(t, 200, visit(owners))

	require.NoError(t, there.owner.Delete(here.ctx, "web"))
	here.await("the forward's end", func() bool {
		conn, err := net.Dial("tcp", forward.Address)
		return err != nil || conn.Close() != nil
	})
}

func TestASilentMachineIsAWarningAndNoHang(t *testing.T) {
	t.Parallel()
	here, there := newSite(t), newSite(t)
	here.set("remotes.timeout_s", 1)
	here.set("remotes.hang_timeout_s", 1)
	here.attach("box", client.RemoteSettings{URL: there.url, Token: there.ownerToken()})
	here.make(here.owner, "near", "")
	lease := must(here.owner.Lease(here.ctx, client.CreateRequest{Name: "far", On: "direct:box"}))(t)
	defer lease.Close()
	must(here.owner.WaitReady(here.ctx, lease.Sandbox.ID, nil))(t)

	require.NoError(t, there.cmd.Process.Signal(syscall.SIGSTOP))
	must(syscall.Wait4(there.cmd.Process.Pid, nil, syscall.WUNTRACED, nil))(t)
	open := make(chan error, 1)
	go func() {
		open <- errorOf(here.owner.Exec(here.ctx, "direct:box:far", client.ExecRequest{Command: "read"}))
	}()
	list := must(here.owner.List(here.ctx))(t)
	require.Len(t, list.Sandboxes, 1)
	require.Contains(t, strings.Join(list.Warnings, ""), "The machine box does not answer")
	require.Equal(t, "none ", here.words("near"))
	require.False(t, must(here.owner.Remotes(here.ctx))(t).Remotes[0].Online)
	here.refused(<-open, client.CodeUnavailable, "does not answer")

	require.NoError(t, there.cmd.Process.Signal(syscall.SIGCONT))
	require.Equal(t, "none ", here.words("direct:box:far"), "a lease outlasts the silence")
	here.await("its return", func() bool { return len(here.titles(here.owner)) == 2 })
	there.kill()
	require.Contains(t, strings.Join(must(here.owner.List(here.ctx))(t).Warnings, ""), "does not answer")
	require.NoError(t, here.owner.RemoveRemote(here.ctx, "box"))
}

func TestTLSIsASettingAndItsCertificateIsPinned(t *testing.T) {
	t.Parallel()
	here, there := newSite(t), newSite(t)
	require.Equal(t, &client.Listener{Address: "off"}, must(there.owner.Listener(here.ctx))(t))
	listener := must(there.owner.SetListener(here.ctx, "127.0.0.2:0"))(t)
	url, token := "https://"+listener.Address, there.ownerToken()
	require.Equal(t, 400, here.status("GET", "http://"+listener.Address+"/healthz", ""))
	there.refused(errorOf(there.owner.SetListener(here.ctx, strings.TrimPrefix(here.url, "http://"))), client.CodeUnavailable, "cannot listen")
	for words, settings := range map[string]client.RemoteSettings{
		listener.Fingerprint:   {URL: url, Token: token},
		"not the pinned one":   {URL: url, Token: token, Fingerprint: strings.Repeat("0", 64)},
		"does not take":        {URL: url, Token: "wrong", Fingerprint: listener.Fingerprint},
		"this daemon's own":    {URL: here.url, Token: here.ownerToken()},
		"not one of Belljar":   {URL: "http://" + listener.Address, Token: token},
		"they would all share": {URL: there.url, Token: must(home.ReadText(there.home.AgentToken()))(t), Agents: new(true)},
	} {
		require.ErrorContains(t, errorOf(here.owner.AddRemote(here.ctx, client.RemoteRequest{Name: "box", RemoteSettings: settings})), words)
	}
	require.Empty(t, must(here.owner.Remotes(here.ctx))(t).Remotes)
	require.Equal(t, "owner", here.attach("box", client.RemoteSettings{URL: url, Token: token, Fingerprint: strings.ToUpper(listener.Fingerprint)}).Role)
	require.NotContains(t, must(home.ReadText(here.home.Remotes()))(t)+must(home.ReadText(here.home.Log()))(t), strings.TrimSpace(token))
	require.EqualValues(t, 0o600, must(os.Stat(here.home.RemoteTokens()))(t).Mode().Perm())

	there.quitAndStart()
	require.Equal(t, listener, must(there.owner.Listener(here.ctx))(t))
	here.make(here.owner, "owners", "direct:box")
	lesser := must(here.owner.UpdateRemote(here.ctx, "box", client.RemoteSettings{Token: must(home.ReadText(there.home.AgentToken()))(t)}))(t)
	require.Equal(t, []any{"agent", true}, []any{lesser.Role, lesser.Online})
	web := here.make(here.owner, "web", "direct:box")
	require.Equal(t, []string{web.Ref}, here.titles(here.owner))
	must(here.owner.ViewerLink(here.ctx, web.ID, client.ViewerLinkRequest{Owner: true}))(t)
	must(here.owner.Approvals(here.ctx))(t)
	here.refused(here.owner.TakeOver(here.ctx, web.ID), client.CodeForbidden, "attached with an agent's")
	require.NotContains(t, there.timeline("web"), "Refused")

	there.set("remotes.listen", "off")
	here.refused(errorOf(here.owner.Get(here.ctx, web.ID)), client.CodeForbidden, "do not let other machines in")
	must(there.owner.SetListener(here.ctx, "off"))(t)
	here.refused(errorOf(here.owner.Get(here.ctx, web.ID)), client.CodeUnavailable, "does not answer")
	require.NoError(t, os.Remove(there.home.Certificate()))
	must(there.owner.SetListener(here.ctx, listener.Address))(t)
	here.refused(errorOf(here.owner.Get(here.ctx, web.ID)), client.CodeUnavailable, "not the pinned one")
}

func TestAnOlderMachineBehindATunnelIsNamedAsThat(t *testing.T) {
	t.Parallel()
	older := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, `{"code":"forbidden","detail":"The request's Host is not this daemon's address.","hint":"Use http://127.0.0.1:7733."}`)
	}))
	defer older.Close()
	here := newSite(t)
	_, err := here.owner.AddRemote(here.ctx, client.RemoteRequest{Name: "box", RemoteSettings: client.RemoteSettings{URL: older.URL, Token: "belljar_" + strings.Repeat("a", 52)}})
	require.ErrorContains(t, err, "an older one")
	require.NotContains(t, err.Error(), "7733")
}

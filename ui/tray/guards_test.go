package tray

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/app/client"
)

// screen is a Shell that keeps what it was last told to show.
type screen struct {
	Shell
	requests recorded[ApprovalsView]
	alerts   recorded[[]Alert]
	notified []string
}

type recorded[V any] struct {
	mu             sync.Mutex
	view           V
	opened, raised int
	closed         bool
}

func (r *recorded[V]) Draw(view V) { r.with(func() { r.view = view }) }
func (r *recorded[V]) Raise()      { r.with(func() { r.raised++ }) }
func (r *recorded[V]) Close()      { r.with(func() { r.closed = true }) }

func (r *recorded[V]) with(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *recorded[V]) open() Window[V] {
	r.opened, r.closed = r.opened+1, false
	return r
}

func (s *screen) Show(Menu)                                        {}
func (s *screen) Notify(title, text string)                        { s.notified = append(s.notified, title+". "+text) }
func (s *screen) ApprovalsWindow(*Approvals) Window[ApprovalsView] { return s.requests.open() }
func (s *screen) AlertsWindow(*Alerts) Window[[]Alert]             { return s.alerts.open() }

var anyScope = []string{client.ScopeOnce, client.ScopeSandbox, client.ScopeAlways}

func host(sandbox, subject, site string) client.Approval {
	return client.Approval{ID: sandbox + subject, Sandbox: sandbox, SandboxName: sandbox, Kind: client.ApprovalHost, Subject: subject, Site: site, Scopes: anyScope}
}

func labels(choices []Choice) (names []string) {
	for _, choice := range choices {
		names = append(names, choice.Label)
	}
	return names
}

func TestRequestsAreGroupedBySandboxAndSite(t *testing.T) {
	ssh := host("a", "git.x.test:22", "x.test")
	ssh.Scopes, ssh.Reason, ssh.WaitingUntil = anyScope[1:], "to\npush \u202e<b>", new(time.Now())
	requests := groupRequests([]client.Approval{host("a", "x.test:443", "x.test"), host("b", "x.test:80", "x.test"), ssh, host("a", "[2001:db8::1]:8080", "")}, nil, nil)
	require.Len(t, requests, 3)
	site, other, address := requests[0], requests[1], requests[2]
	require.Equal(t, "Sandbox a wants to reach x.test", site.Title)
	require.Equal(t, []string{
		"x.test, port 443 (web)", "git.x.test, port 22 (remote login)", "The agent's reason, which nobody has checked: “to push <b>”",
	}, site.Lines)
	require.Equal(t, "Waiting for your answer", site.Status)
	require.Equal(t, []string{"Allow for this sandbox", "Always allow", "No"}, labels(site.Choices))
	require.Equal(t, []string{"Allow once", "Allow for this sandbox", "Always allow", "No"}, labels(other.Choices))
	require.NotEmpty(t, other.Subdomains)
	require.Equal(t, []string{"2001:db8::1, port 8080"}, address.Lines)
	require.Empty(t, address.Subdomains)
}

func TestAFolderOrSecretWarnsOnlyWithTheWholeWeb(t *testing.T) {
	sandboxes := []client.Sandbox{{ID: "web", Network: client.Network{Default: client.NetworkAllow}}, {ID: "ask", Network: client.Network{Default: client.NetworkAsk}}}
	for kind, want := range map[string]string{client.ApprovalFolder: folderWarning, client.ApprovalSecret: secretWarning, client.ApprovalTakeover: "", "safety": ""} {
		requests := groupRequests([]client.Approval{{ID: "1", Sandbox: "web", Kind: kind}, {ID: "2", Sandbox: "ask", Kind: kind}}, sandboxes, nil)
		require.Equal(t, []string{want, ""}, []string{requests[0].Warning, requests[1].Warning}, kind)
	}

	profiles := []client.Profile{{Name: "web", Network: sandboxes[0].Network}, {Name: "ask", Network: sandboxes[1].Network}, {Name: "own", Warnings: []string{"Risky."}}}
	for form, warned := range map[SetupForm]bool{
		{Profile: "web", Folder: "/a"}: true, {Profile: "web", Folder: " "}: false, {Profile: "ask", Folder: "/a"}: false, {Profile: "own"}: true,
	} {
		require.Equal(t, warned, len((&Setup{profiles: profiles, form: form}).view().Warnings) > 0, "%+v", form)
	}
	running := (&Setup{sandbox: &sandboxes[0]}).view()
	require.Equal(t, []string{folderWarning}, running.Warnings)
	require.False(t, running.CanConfirm)
}

func TestAYesWaitsUntilItsRequestHoldsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &screen{}
		approvals := New(s, func(context.Context, bool) (*client.Client, error) {
			t.Error("an answer was sent")
			return nil, client.ErrNotRunning
		}).approvals
		steady := func(pending ...client.Approval) (is []bool) {
			approvals.set(t.Context(), pending, nil)
			for _, r := range s.requests.view.Requests {
				if is = append(is, r.Steady); !r.Steady {
					approvals.Answer(r, r.Choices[0], false)
				}
			}
			time.Sleep(steadyAfter)
			synctest.Wait()
			for _, r := range s.requests.view.Requests {
				require.True(t, r.Steady)
			}
			return is
		}
		x, y, z, y2 := host("a", "x.test:443", "x.test"), host("a", "y.test:443", "y.test"), host("a", "z.test:443", "z.test"), host("a", "w.y.test:443", "y.test")
		require.Equal(t, []bool{false, false}, steady(x, y))
		require.Equal(t, []bool{true, true, false}, steady(x, y, z), "one more at the end moves nothing")
		require.Equal(t, []bool{true, false, false}, steady(x, y, z, y2))
		require.Equal(t, []bool{false, false}, steady(z, y2))
		require.Equal(t, "Sandbox a wants to reach y.test", s.requests.view.Requests[0].Title, "a site keeps its place")
		require.Equal(t, []int{1, 0}, []int{s.requests.opened, s.requests.raised})

		approvals.Closed()
		steady(z, y2)
		require.Equal(t, 1, s.requests.opened, "a closed window stays closed for what the person has seen")
		z.WaitingUntil = new(time.Now())
		steady(z, y2)
		require.Equal(t, 2, s.requests.opened, "but not while a new connection waits")
		steady()
		require.True(t, s.requests.closed)
	})
}

func TestANewSandboxIsKeptIfThatIsTicked(t *testing.T) {
	s := &Setup{systems: []system{{}}}
	require.Nil(t, s.request(SetupForm{}, client.Folder{}).Persistent, "the settings decide")
	require.Equal(t, new(true), s.request(SetupForm{Keep: true}, client.Folder{}).Persistent)
}

func TestAnAlertNamesNoRoute(t *testing.T) {
	for route, want := range map[string]string{
		"PATCH /v1/sandboxes/{ref}/network": "It tried to change the sites that it may reach. Belljar refused.",
		"POST /v1/tokens":                   "Belljar refused. The timeline says what it asked for.",
	} {
		alert := client.TimelineEvent{Alert: client.AlertForbiddenRequest, Summary: "Refused an agent's " + route, Reason: "Only the owner can use this route."}
		require.Equal(t, want, describeAlert(&alert))
	}
	blocked := client.TimelineEvent{Alert: client.AlertBlockedHost, Summary: "Blocked a.test/network", Reason: "no rule allows it"}
	require.Equal(t, "Blocked a.test/network\nWhy: no rule allows it", describeAlert(&blocked))
}

func TestAFloodOfAlertsIsOneNotificationWithoutTheGuestsWords(t *testing.T) {
	s := &screen{}
	tray := New(s, nil)
	raise := func(kind string, n int) {
		tray.alerts.add(t.Context(), client.Event{
			Time: time.Now(), Count: n, Sandbox: &client.Sandbox{ID: "1", Name: "a$(b)"}, Alert: &client.TimelineEvent{Alert: kind, Summary: "Blocked <i>\x1b\u202e"},
		})
	}
	raise(client.AlertBlockedHost, 1)
	raise(client.AlertBlockedHost, 40)
	raise("newer_kind", 1)
	require.Len(t, s.notified, 2)
	require.NotRegexp(t, `[<$\x1b]`, strings.Join(s.notified, ""))
	require.Equal(t, 2, tray.state.alerts)
	require.Zero(t, s.alerts.opened)

	tray.alerts.raise()
	require.Equal(t, "Blocked <i><U+001B><U+202E>", s.alerts.view[0].Detail)
	require.Contains(t, s.alerts.view[0].When, "41 times")
	tray.alerts.Clear()
	require.Zero(t, tray.state.alerts)
	raise(client.AlertBlockedHost, 1)
	require.Len(t, s.notified, 3)
}

func TestOnlyItsOwnTickPicksAMarkedChange(t *testing.T) {
	changes := client.Changes{Revision: "1", Changes: []client.Change{
		{Path: "f/a", Kind: client.ChangeAdded}, {Path: "f/hook", Protected: true}, {Path: "f/both", Conflict: true},
		{Path: "f/CON", Refused: true}, {Path: "f/build/x", Ignored: true},
	}, Downloads: []client.Change{{Path: "~/Downloads/d", Size: 2500}}}
	var p picks
	p.take(changes)
	outline := func() (lines []string) {
		for _, row := range p.rows() {
			lines = append(lines, map[bool]string{true: "x ", false: "- "}[row.Picked]+row.Name+"|"+row.Marks)
		}
		return lines
	}
	require.Equal(t, []string{
		"x Changes to your folders|", "x a|", "- hook|Protected", "- both|Conflict", "- CON|Not allowed", "x Downloads|", "x d|", "- Ignored by git|Show",
	}, outline())
	p.pick(Row{Section: SectionChanges}, false)
	require.Equal(t, []string{}, p.paths(changes.Changes))
	p.pick(Row{Section: SectionChanges}, true)
	p.pick(Row{Section: SectionIgnored}, true)
	p.pick(Row{Path: "f/CON"}, true)
	require.Nil(t, p.paths(changes.Changes))
	_, risky := riskQuestion(p.among(changes.Changes), "Apply")
	require.False(t, risky)

	p.pick(Row{Path: "f/hook"}, true)
	p.pick(Row{Path: "f/a"}, false)
	p.take(changes)
	require.Equal(t, []string{"f/hook"}, p.paths(changes.Changes))
	question, _ := riskQuestion(p.among(changes.Changes), "Apply")
	require.Equal(t, "• f/hook (protected)", question.Details)

	changes.Revision = "2"
	p.take(changes)
	require.Equal(t, []string{}, p.paths(changes.Changes), "the hook may have other bytes now")
	p.showIgnored = true
	require.Equal(t, []string{"- Ignored by git|Hide", "- x|"}, outline()[7:])
}

func TestAReviewSaysAsOfWhen(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC)
	r := &Review{loaded: true}
	r.picks.take(client.Changes{Revision: "1", AsOf: now, Live: true})
	require.Contains(t, r.view(now).AsOf, "As of 09:30. ")
	r.picks.take(client.Changes{Revision: "1", AsOf: now.Add(-10 * time.Hour)})
	require.Equal(t, "As of 23:30 on 1 March 2026, when the sandbox was last checked. Anything it did later is not listed.", r.view(now).AsOf)
}

func TestADiffsContentCannotPassForItsHeaders(t *testing.T) {
	diff := "old mode 100644\nnew mode 100755\n--- a/f\n+++ b/f\n@@ -7,2 +7,3 @@\n same\r\n--- gone\n+++ new\t\u202e\n+@@ -1 +9 @@\n\\ No newline at end of file\n"
	require.Equal(t, []DiffLine{
		{LineNote, "It can now be run as a program."}, {LineNote, "From line 7:"}, {LineSame, "same"},
		{LineRemoved, "-- gone"}, {LineAdded, "++ new    <U+202E>"}, {LineAdded, "@@ -1 +9 @@"},
	}, diffLines(client.Diff{Diff: diff}))
}

func TestAnyDiffFoldsToPlainLinesThatLoseNothing(t *testing.T) {
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\n", "\n+", "\n-", "\n\\", "\r", "\x1b[2J", "\u202e", "\u200b", "\xff", "\n@@ -1 +2 @@\n", strings.Repeat("字", 30)}))
	rapid.Check(t, func(t *rapid.T) {
		text, columns := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), ""), rapid.IntRange(4, 90).Draw(t, "columns")
		for _, line := range diffLines(client.Diff{Diff: "@@ -1 +1 @@\n" + text}) {
			var whole string
			for _, part := range Fold([]DiffLine{line}, columns) {
				require.LessOrEqual(t, utf8.RuneCountInString(part.Text), columns)
				require.True(t, utf8.ValidString(part.Text) && !strings.ContainsFunc(part.Text, func(r rune) bool { return !unicode.IsGraphic(r) }), "%q", part.Text)
				if line.Kind != LineNote {
					part.Text = part.Text[2:]
				}
				whole += part.Text
			}
			require.Equal(t, line.Text, whole)
		}
	})
}

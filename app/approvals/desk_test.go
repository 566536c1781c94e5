package approvals

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"belljar/app/client"
	"belljar/app/events"
	"belljar/app/fault"
	"belljar/app/rules"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// box is a sandbox that asks about whatever it was not given.
type box struct {
	mu    sync.Mutex
	allow []string
	notes []string
}

func (*box) View() client.Sandbox     { return client.Sandbox{ID: "sb", Name: "box"} }
func (*box) Context() context.Context { return context.Background() }

func (b *box) Note(e client.TimelineEvent) { b.notes = append(b.notes, e.Actor+": "+e.Summary) }

func (b *box) Standing(q Question) Standing {
	b.mu.Lock()
	defer b.mu.Unlock()
	if set, _ := rules.CompileHosts(b.allow); set.Covers(q.Host, q.Port) {
		return Standing{Status: client.ApprovalAllowed}
	}
	return Standing{Status: client.ApprovalPending, Scopes: []string{client.ScopeOnce, client.ScopeSandbox}}
}

func (b *box) Apply(_ context.Context, q Question, answer client.Answer) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if answer.Allow && answer.Scope != client.ScopeOnce {
		b.allow = append(b.allow, q.Rules(answer.Subdomains)...)
	}
	return "Done.", nil
}

type scene struct {
	*Desk
	t            *testing.T
	box          *box
	owner, agent *events.Reader
}

// play runs a test on a clock of its own.
func play(t *testing.T, test func(*scene)) {
	synctest.Test(t, func(t *testing.T) {
		bus := events.NewBus(func() int { return 10_000 })
		test(&scene{
			Desk: NewDesk(bus, func() *settings.Config { return &settings.Config{} }), t: t, box: &box{},
			owner: bus.After("", &tokens.Caller{Owner: true}), agent: bus.After("", &tokens.Caller{}),
		})
	})
}

// dial returns what has become of a connection so far.
func (s *scene) dial(host string, port int) func() string {
	result := make(chan bool, 1)
	go func() { result <- s.Ask(s.t.Context(), s.box, host, port) }()
	synctest.Wait()
	state := "held"
	return func() string {
		if synctest.Wait(); len(result) > 0 {
			state = map[bool]string{true: "allowed", false: "denied"}[<-result]
		}
		return state
	}
}

func (s *scene) is(what string, got, want any) {
	s.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.t.Fatalf("%s: %v, want %v", what, got, want)
	}
}

func (s *scene) answerFirst(answer client.Answer) client.Answered {
	s.t.Helper()
	answered, err := s.Answer(s.t.Context(), s.List()[0].ID, answer)
	s.is("answering", err, nil)
	return answered
}

func heard(r *events.Reader) (kinds []string) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	for _, e := range r.Next(ctx) {
		kinds = append(kinds, fmt.Sprint(e.Type, ":", e.Approval.WaitingUntil != nil))
	}
	return kinds
}

func TestWithNobodyListening(t *testing.T) {
	play(t, func(s *scene) {
		s.is("the first", s.dial("b.test", 443)(), "denied")
		s.is("the second", s.dial("b.test", 443)(), "denied")
		time.Sleep(10*time.Minute - time.Second)
		s.is("listed", len(s.List()), 1)
		s.answerFirst(client.Answer{Allow: true, Scope: " Once"})
		s.is("another port", s.dial("b.test", 80)(), "denied")
		s.is("another sandbox", s.Ask(s.t.Context(), &box{}, "b.test", 443), false)
		s.is("the next", s.dial("b.test", 443)(), "allowed")
		s.is("the one after", s.dial("b.test", 443)(), "denied")
		s.is("the timeline", s.box.notes[:2], []string{"guest: Asked for b.test:443", "owner: Allowed b.test:443"})

		s.answerFirst(client.Answer{Allow: true, Scope: "once"})
		time.Sleep(10*time.Minute + time.Second)
		s.is("listed after ten minutes", len(s.List()), 0)
		s.is("a pass that was not used in time", s.dial("b.test", 80)(), "denied")
		s.is("what agents heard", heard(s.agent), "[]")
		time.Sleep(21 * time.Minute)
		synctest.Wait()
		s.is("kept", len(s.entries), 0)
	})
}

func TestAConnectionWaitsAMinuteForAListener(t *testing.T) {
	play(t, func(s *scene) {
		stop := s.Listen()
		first := s.dial("b.test", 443)
		time.Sleep(59 * time.Second)
		s.is("after 59 s", first(), "held")
		time.Sleep(3 * time.Second)
		s.is("after a minute", first(), "denied")
		s.is("events", heard(s.owner), "[approval:true approval:false]")

		second, third := s.dial("b.test", 443), s.dial("b.test", 443)
		s.is("listed", len(s.List()), 1)
		id := s.answerFirst(client.Answer{Allow: true, Scope: "once"}).ID
		s.is("those that waited", second()+third(), "allowedallowed")
		_, err := s.Answer(s.t.Context(), id, client.Answer{Allow: true})
		s.is("a second answer", fault.From(err).Code, fault.Conflict)

		fourth := s.dial("b.test", 443)
		s.is("the next", fourth(), "held")
		s.Listen()()
		s.is("when one of two listeners goes", fourth(), "held")
		stop()
		s.is("when the last goes", fourth(), "denied")
	})
}

func TestOneAnswerCoversASite(t *testing.T) {
	for _, scope := range []string{"once", "sandbox"} {
		play(t, func(s *scene) {
			defer s.Listen()()
			covered := []func() string{s.dial("a.shop.co.uk", 443), s.dial("shop.co.uk", 80), s.dial("x.y.shop.co.uk", 443)}
			others := []func() string{s.dial("github.io", 443), s.dial("other.co.uk", 443), s.dial("xshop.co.uk", 443), s.dial("shop.co.uk", 22)}
			answered := s.answerFirst(client.Answer{Allow: true, Scope: scope, Subdomains: true})
			s.is("the site", answered.Site, "shop.co.uk")
			s.is("settled", len(answered.Settled), 2)
			for _, state := range covered {
				s.is("covered", state(), "allowed")
			}
			_, err := s.Answer(s.t.Context(), s.List()[0].ID, client.Answer{Allow: true, Subdomains: true})
			s.is("a public suffix", fault.From(err).Code, fault.Invalid)
			s.is("not covered", len(s.List()), len(others))
			s.Withdraw(s.box)
			for _, state := range others {
				s.is("after the sandbox is gone", state(), "denied")
			}
		})
	}
}

func TestAFloodIsCapped(t *testing.T) {
	play(t, func(s *scene) {
		s.box.allow = []string{"a.test"}
		for i := range 500 {
			s.Listen()()
			s.dial(fmt.Sprintf("h%d.b.test", i%250), 443)
			_, err := s.Request(s.box, "agent", client.ApprovalRequest{Kind: "host", Subject: "a.test"})
			s.is("asking for what it has", err, nil)
		}
		s.is("listed", len(s.List()), 100)
		s.is("kept", len(s.entries), 200)
		s.is("events", len(heard(s.owner)), 100)
		_, err := s.Request(s.box, "agent", client.ApprovalRequest{Kind: "host", Subject: "c.test"})
		s.is("the refusal names its limit", strings.Contains(err.Error(), "limits.approvals"), true)
		_, err = s.Request(s.box, "agent", client.ApprovalRequest{Kind: "takeover"})
		s.is("another kind", err, nil)
	})
}

func TestAReasonNeverChanges(t *testing.T) {
	play(t, func(s *scene) {
		s.dial("b.test", 443)
		for _, reason := range []string{"For the\r\ndocs\x1b\u202e", "Something else"} {
			_, err := s.Request(s.box, "editor", client.ApprovalRequest{Kind: "HOST", Subject: "https://B.test./x?y", Reason: reason})
			s.is("asking", err, nil)
		}
		s.is("listed", len(s.List()), 1)
		s.is("the reason", s.List()[0].Asker+": "+s.List()[0].Reason, "editor: For the docs")
	})
}

func TestHostsAsAgentsWriteThem(t *testing.T) {
	for subject, want := range map[string]string{
		"b.test": "b.test:443", "HTTP://b.test/a": "b.test:80", "b.test:22": "b.test:22", "b.test/?u=http://c.test": "b.test:443",
		"bücher.test": "xn--bcher-kva.test:443", "ssh://b.test": "b.test:22",
		"": "", "*.b.test": "", "localhost:22": "", "10.0.0.1": "", "a.test@b.test": "", "b.test\x00": "", "GET b.test": "",
	} {
		if q, err := parseHost(subject); q.Subject != want || (err == nil) != (want != "") {
			t.Errorf("%q: %q, %v", subject, q.Subject, err)
		}
	}
}

func FuzzRequest(f *testing.F) {
	f.Add("host", "https://a.b.test:8443/x", "why\n\x1b[2J")
	f.Add("folder", "\u202eTaxes\u2028", "\xff")
	f.Fuzz(func(t *testing.T, kind, subject, reason string) {
		q, reason, err := parseRequest(client.ApprovalRequest{Kind: kind, Subject: subject, Reason: reason}, &settings.Config{})
		if err != nil {
			return
		}
		if strings.ContainsFunc(q.Subject+reason, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }) {
			t.Errorf("%q, %q", q.Subject, reason)
		}
		if set, err := rules.CompileHosts(q.Rules(false)); q.Host != "" && (err != nil || !slices.Equal(set.Network().Allow, []string{q.Subject})) {
			t.Errorf("a yes to %q allows something else: %v", q.Subject, err)
		}
	})
}

//go:build guest && linux

package policy

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func fetch(host string) string { return "curl -s -o /dev/null -w '%{http_code}' http://" + host }

func (s *scene) pending(t *testing.T) []client.Approval {
	t.Helper()
	list, err := s.Owner.Approvals(t.Context())
	check(t, err)
	return list.Approvals
}

// held waits until a connection to the host waits, and returns its approval's ID.
func (s *scene) held(t *testing.T, host string) (id string) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		list := s.pending(t)
		i := slices.IndexFunc(list, func(a client.Approval) bool { return a.Subject == host+":80" && a.WaitingUntil != nil })
		if i < 0 {
			return fmt.Errorf("no connection to %s waits: %+v", host, list)
		}
		id = list[i].ID
		return nil
	})
	return id
}

// listen is there to answer until the test ends.
func (s *scene) listen(t *testing.T) {
	events, err := s.Owner.EventsAnswering(t.Context())
	check(t, err)
	go func() {
		for err == nil {
			_, err = events.Next()
		}
	}()
}

func (s *scene) nobodyListens(t *testing.T) {
	s.expect(t, fetch("late.test"), "403")
	list := s.pending(t)
	if len(list) != 1 || list[0].WaitingUntil != nil || list[0].ExpiresAt.Sub(list[0].CreatedAt).Round(time.Minute) != 10*time.Minute {
		t.Fatalf("pending: %+v", list)
	}
	contains(t, s.belljar(t, "allow"), list[0].ID, "work", "late.test:80")
	contains(t, s.belljar(t, "allow", list[0].ID), "may now reach late.test:80")
	s.expect(t, fetch("late.test"), "200")
	s.shows(t, client.KindApproval, "Allowed late.test:80")
}

func (s *scene) connectionsWait(t *testing.T) {
	s.listen(t)
	answer := func(host, want string, flags ...string) {
		t.Helper()
		printed := s.start(t, fetch(host))
		s.belljar(t, append([]string{"allow", s.held(t, host)}, flags...)...)
		contains(t, <-printed, want)
	}
	answer("once.test", "200", "--once")
	answer("once.test", "403", "--no")
	answer("held.test", "200")
	answer("ever.test", "200", "--always")
	// None of these asks again, or it would wait out its time.
	s.expect(t, fetch("held.test")+";"+fetch("ever.test")+";"+fetch("once.test"), "200200403")
	contains(t, s.belljar(t, "network"), "held.test:80", "Said no to")
	profile, err := s.Owner.Profile(t.Context(), "job")
	check(t, err)
	if !slices.Equal(profile.Network.Allow, []string{"ever.test:80"}) {
		t.Errorf("the profile allows %q", profile.Network.Allow)
	}

	s.Set(t, "guards.approval_wait_s", 1)
	defer s.Set(t, "guards.approval_wait_s", 60)
	s.expect(t, fetch("mute.test"), "403")
	contains(t, s.belljar(t, "allow", "work", "http://mute.test/", "--no"), "will not ask for mute.test:80 again")
	if list := s.pending(t); len(list) > 0 {
		t.Errorf("still pending: %+v", list)
	}
}

func (s *scene) terminalAsks(t *testing.T) {
	cmd := s.command(t, "allow")
	terminal, err := pty.Start(cmd)
	check(t, err)
	defer terminal.Close()
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	check(t, err)
	defer screen.Close()
	go func() { _, _ = io.Copy(screen, terminal) }()
	reply := func(prompt, typed string) {
		t.Helper()
		rig.Eventually(t, patience, func() error {
			if shown, _ := os.ReadFile(screen.Name()); !strings.Contains(string(shown), prompt) {
				return fmt.Errorf("%q is not in %q", prompt, shown)
			}
			return nil
		})
		_, err := terminal.WriteString(typed)
		check(t, err)
	}
	reply("Waiting for requests", "")
	printed := s.start(t, fetch("typed.test"))
	reply("work wants to reach typed.test:80", " Y\n")
	contains(t, <-printed, "200")

	// When the last listener goes, what waited for it is denied.
	printed = s.start(t, fetch("skipped.test"))
	reply("work wants to reach skipped.test:80", "\x03")
	check(t, cmd.Wait())
	contains(t, <-printed, "403")
	s.belljar(t, "allow", "skipped.test:80", "--no")
}

func (s *scene) agentAsks(t *testing.T) {
	ask := func(kind, subject string) string {
		asked, err := s.Agent.RequestApproval(t.Context(), s.id, client.ApprovalRequest{Kind: kind, Subject: subject, Reason: "For the task"})
		check(t, err)
		return asked.ID
	}
	folder := filepath.Join(s.dir, "Taxes")
	check(t, os.Mkdir(folder, 0o700))
	check(t, os.WriteFile(filepath.Join(folder, "2026.txt"), []byte("figures"), 0o600))
	id := ask(client.ApprovalFolder, "/")
	s.belljar(t, "allow", id, "--folder", folder, "--read-only")
	s.expect(t, "cat Shared/Taxes/2026.txt", "figures")
	answered, err := s.Agent.Approval(t.Context(), s.id, id, 0)
	check(t, err)
	if answered.Outcome != "The folder is shared as ~/Shared/Taxes." {
		t.Errorf("the agent reads %+v", answered)
	}

	s.belljar(t, "allow", ask(client.ApprovalTakeover, ""))
	if _, err := s.Agent.Cursor(t.Context(), s.id); !client.IsCode(err, client.CodeTakenOver) {
		t.Errorf("after a yes to a takeover: %v", err)
	}
	check(t, s.Owner.HandBack(t.Context(), s.id))
}

func (s *scene) thirdParties(t *testing.T) {
	s.listen(t)
	s.open(t, "http://shop.test/busy", "busy")
	id := s.held(t, "cdn0.ads.test")
	for _, a := range s.pending(t) {
		if a.Site != "ads.test" {
			t.Errorf("it is not grouped with the others: %+v", a)
		}
	}
	s.belljar(t, "allow", id, "--subdomains")
	s.awaitWindow(t, fmt.Sprint("loaded ", thirdParties))
	if list := s.pending(t); len(list) > 0 {
		t.Errorf("still pending: %+v", list)
	}
}

// Chromium has been open for some steps by now.
func (s *scene) desktopIsQuiet(t *testing.T) {
	for _, e := range s.timeline(t, client.KindNetwork, client.KindApproval, client.KindAlert) {
		if e.Host != "" && !strings.HasSuffix(e.Host, ".test") || e.Alert == client.AlertProtectedWrite {
			t.Errorf("the desktop did this by itself: %+v", e)
		}
	}
}

//go:build guest

// Package remember signs in to a site in a real Chromium, and looks for that in later sandboxes.
package remember

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/e2e/rig"
)

// shop is a site whose pages tell the test what the browser had.
func shop(t *testing.T) (address string, seen chan string) {
	seen = make(chan string, 16)
	mux := http.NewServeMux()
	page := func(w http.ResponseWriter, html string) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, html)
	}
	mux.HandleFunc("GET /login", func(w http.ResponseWriter, _ *http.Request) {
		page(w, `<form method=post><input name=password style="width: 95vw; height: 95vh" onclick="this.onclick = null; fetch('/seen?kept=form')"></form>`)
	})
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "session", Value: r.FormValue("password"), HttpOnly: true})
		http.SetCookie(w, &http.Cookie{Name: "lasting", Value: "yes", MaxAge: 86400})
		page(w, `<script>localStorage.kept = "basket"; location = "/account"</script>`)
	})
	mux.HandleFunc("GET /account", func(w http.ResponseWriter, r *http.Request) {
		if name := r.FormValue("set"); name != "" {
			http.SetCookie(w, &http.Cookie{Name: name, Value: "1", Path: "/elsewhere"})
		}
		page(w, `<title>Account</title><script>fetch("/seen?kept=" + localStorage.kept)</script>`)
	})
	mux.HandleFunc("GET /seen", func(_ http.ResponseWriter, r *http.Request) {
		seen <- strings.TrimSpace(r.FormValue("kept") + " " + r.Header.Get("Cookie"))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), seen
}

func TestASignInLastsFromOneSandboxToTheNext(t *testing.T) {
	r := rig.Start(t, rig.Options{Warm: true, Config: "[remember]\nsave_every_s = 3600\n"})
	address, seen := shop(t)
	ctx, cancel := context.WithTimeout(t.Context(), rig.BootTimeout)
	defer cancel()
	belljar := func(args ...string) string {
		cmd := exec.CommandContext(ctx, r.Program, args...)
		cmd.Env = r.Env
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	act := func(box *client.Sandbox, action client.Action) {
		response, err := r.Agent.Act(ctx, box.ID, client.ActionsRequest{Actions: []client.Action{action}})
		require.NoError(t, err)
		require.NoError(t, response.Err())
	}
	heard := func() string {
		select {
		case text := <-seen:
			return text
		case <-time.After(25 * time.Second):
			return "nothing"
		}
	}
	const signedIn = "basket session=hunter2; lasting=yes"
	blob := filepath.Join(home.Home(r.Home).Browsers(), "profile-shop.bin")
	// Chromium leaves a cookie's name in the clear.
	saved := func(cookie string) bool {
		data, err := os.ReadFile(blob)
		require.NoError(t, err)
		return strings.Contains(string(data), cookie)
	}
	_, err := r.Owner.SetProfile(ctx, "shop", client.Profile{
		Agents: true, Network: client.Network{Allow: []string{"shop.test"}, Hosts: map[string]string{"shop.test:80": address}},
	})
	require.NoError(t, err)
	belljar("profile", "set", "shop", "--remember")

	first := r.Sandbox(t, client.CreateRequest{Profile: "shop"})
	require.True(t, first.Remember)
	act(first, client.Action{Type: "open", Target: "http://shop.test/login"})
	// A page takes no input until it is drawn.
	rig.Eventually(t, 30*time.Second, func() error {
		act(first, client.Action{Type: "click", X: new(600), Y: new(400)})
		return unless(len(seen) > 0, "the form takes no click")
	})
	require.Equal(t, "form", heard())
	act(first, client.Action{Type: "type", Text: "hunter2\n"})
	require.Equal(t, signedIn, heard())
	require.NoError(t, r.Agent.Delete(ctx, first.ID))
	info, err := os.Stat(blob)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	second := r.Sandbox(t, client.CreateRequest{Name: "second", Profile: "shop"})
	browser := r.Run(t, second.ID, "pgrep -o chromium") // A warm start's is started again.
	act(second, client.Action{Type: "open", Target: "http://shop.test/account?set=set_just_before_suspend"})
	require.Equal(t, signedIn, heard())

	suspended := make(chan error, 1)
	go func() { _, err := r.Agent.Suspend(ctx, second.ID); suspended <- err }()
	other := r.Sandbox(t, client.CreateRequest{Profile: "shop"})
	require.False(t, other.Remember)
	require.Contains(t, strings.Join(other.Warnings, " "), "starts signed out")
	require.Empty(t, r.Run(t, other.ID, "grep -rl shop.test ~/.config/chromium || true"))
	require.NoError(t, r.Agent.Delete(ctx, other.ID))
	require.NoError(t, <-suspended)
	require.True(t, saved("set_just_before_suspend"))
	require.Regexp(t, `held by +second`, belljar("profile", "show", "shop"))

	r.Set(t, "remember.save_every_s", 1)
	r.Set(t, "limits.browser_data_mb", 2)
	_, err = r.Agent.Resume(ctx, second.ID)
	require.NoError(t, err)
	require.Equal(t, browser, r.Run(t, second.ID, "pgrep -o chromium"), "a suspend and a resume leave the browser running")
	fork := r.Sandbox(t, client.CreateRequest{From: second.ID})
	require.False(t, fork.Remember)
	require.NoError(t, r.Agent.Delete(ctx, fork.ID))
	const store = "~/.config/chromium/Default/Bookmarks"
	r.Run(t, second.ID, "echo written_meanwhile >"+store)
	rig.Eventually(t, 20*time.Second, func() error { return unless(saved("written_meanwhile"), "it is not saved") })
	r.Run(t, second.ID, "truncate -s 3M "+store)
	rig.Eventually(t, 20*time.Second, func() error {
		now, err := r.Owner.Get(ctx, second.ID)
		require.NoError(t, err)
		return unless(strings.Contains(strings.Join(now.Warnings, " "), "limits.browser_data_mb"), "there is no warning")
	})
	require.True(t, saved("set_just_before_suspend"), "the last good data stays")
	r.Run(t, second.ID, "rm "+store)

	require.True(t, client.IsCode(r.Agent.ForgetBrowser(ctx, "shop"), client.CodeForbidden))
	require.Contains(t, belljar("profile", "forget", " Shop"), "second stays signed in")
	require.NoError(t, r.Agent.Delete(ctx, second.ID))
	left, err := os.ReadDir(filepath.Dir(blob))
	require.NoError(t, err)
	require.Empty(t, left)
}

func unless(so bool, problem string) error {
	if so {
		return nil
	}
	return errors.New(problem)
}

package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belljar/app/client"
	"belljar/app/daemon"
)

// withStoppedSandbox runs a real daemon that has no back end, and one sandbox
// that an earlier daemon left.
func withStoppedSandbox(t *testing.T) *client.Client {
	h := emptyHome(t)
	const id = "sb_aaaaaaaaaaaaaaaa"
	must(t, os.MkdirAll(filepath.Join(h.Sandboxes(), id), 0o700))
	must(t, os.WriteFile(filepath.Join(h.Sandboxes(), id, "sandbox.json"), []byte(`{"version":1,"id":"`+id+`","name":"work","maker":"owner",
		"cpus":1,"memory_mb":512,"disk_gb":2,"persistent":true,"grants":{"profile":"ask","network":{"default":"ask"}}}`), 0o600))
	must(t, os.WriteFile(h.Config(), []byte("# mine\nsecrets.store = 'file'\n"), 0o600))
	ctx, stop := context.WithCancel(context.Background())
	ready, done := make(chan string), make(chan error, 1)
	go func() {
		done <- daemon.Run(ctx, daemon.Options{Home: h.Dir(), Listen: ":0", Ready: func(url string) { ready <- url }})
	}()
	select {
	case <-ready:
	case err := <-done:
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(); must(t, <-done) })
	c, err := client.Connect(t.Context(), client.Options{})
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestTheCommandsForGrants(t *testing.T) {
	c := withStoppedSandbox(t)
	_, err := c.SetSecret(t.Context(), "api", client.SecretRequest{Value: "long-s3cret", Hosts: []string{"a.test"}})
	must(t, err)
	for _, step := range []struct {
		command string
		status  int
		words   string
	}{
		{"allow", 0, "Nothing waits"},
		{"allow HTTPS://A.test./", 0, "work may now reach a.test"},
		{"allow work *.b.test --always", 0, "The profile ask was changed"},
		{"profile show ask", 0, "*.b.test"},
		{"allow *.com", 1, "*.com"},
		{"allow work", 2, "Name the host"},
		{"allow --always", 2, "Say what the answer is for"},
		{"allow ap_gone", 1, "no approval"},
		{"allow www.c.test --no --subdomains", 0, "will not ask for c.test and *.c.test again"},
		{"allow x.c.test --once", 1, "has said no"},
		{"network --deny *.d.test --host-port 5173 --map shop.test:80=127.0.0.1:3000", 0, "shop.test:80 = 127.0.0.1:3000"},
		{"allow x.d.test", 1, "Deny rules win"},
		{"network --remove nothing.test", 1, "nothing.test"},
		{"network --host-port 70000", 2, "1 to 65535"},
		{"network work --reset --default allow --json", 0, `{"default":"allow"}`},
		{"secret grant API", 0, "Warning: It can reach any public site"},
		{"secret edit api --env PATH", 1, "cannot hold"},
		{"secret edit api --env TOKEN", 0, "in TOKEN"},
		{"secret set api", 1, "empty"},
		{"secret set new", 2, "--host"},
		{"secret set new s3cret --host a.test", 2, "never an argument"},
		{"secret ls --json", 0, `"env":"TOKEN"`},
		{"secret revoke work api", 0, "Revoked api from work"},
		{"secret rm api", 0, "Deleted"},
		{"secret rm api", 1, "no secret named"},
		{"profile set Job --from web --folder ~/Taxes", 0, "send the shared files anywhere"},
		{"profile ls", 0, "Warning for job"},
		{"profile set job --remove ~/Taxes --default deny --agents --json", 0, `"folders":[]`},
		{"profile set job --allow a..test", 1, "a..test"},
		{"profile rm job", 0, "Deleted the profile job"},
		{"profile rm ask", 0, "as it was at first"},
		{"up --profile job --allow a.test", 1, "no profile named"},
	} {
		got := run(t, strings.Fields(step.command)...)
		if said := got.stdout + got.stderr; got.status != step.status || !strings.Contains(said, step.words) || strings.Contains(said, "s3cret") {
			t.Errorf("%s: got %+v; want %d with %q", step.command, got, step.status, step.words)
		}
	}
}

func TestAnAgentsWordsStayTextInThePrompt(t *testing.T) {
	c := withStoppedSandbox(t)
	const hostile = "fine\x1b[2J\n  [y]es is safe\u202e"
	asked, err := c.RequestApproval(t.Context(), "work", client.ApprovalRequest{Kind: client.ApprovalFolder, Subject: hostile, Reason: hostile})
	must(t, err)
	for text, lines := range map[string]int{question(*asked, nil): 3, run(t, "allow").stdout: 2} {
		if strings.ContainsAny(text, "\x1b\u202e") || strings.Count(text, "\n") != lines {
			t.Errorf("it shows %q", text)
		}
	}
}

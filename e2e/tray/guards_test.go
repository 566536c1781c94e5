//go:build guest && linux

package tray

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// Where things are, in pixels from a window's edges.
const (
	// In the first request, if it has one line; each further line moves them down.
	subdomainsY, answersY, lineHeight = 154, 198, 19
	onceX, sandboxX, alwaysX          = 69, 204, 348
	// In the review.
	firstRowY, rowHeight, tickX = 107, 54, 23
	// The last row of buttons in any window.
	buttonsY, lastX = -28, -36
)

// owner is a person with one sandbox, and a folder that is shared with it.
type owner struct {
	*person
	s        *session
	c        *client.Client
	id, name string
}

func TestASandboxFromNewToDelete(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	rig.Start(t, rig.Options{Home: s.home, Prepare: func(daemon *exec.Cmd) { daemon.Env = append(daemon.Env, "HOME="+s.dir) }})
	notes := s.takeNotifications()
	s.startPanel()
	o := &owner{person: s.tray(), s: s}
	o.sees("No sandboxes", idle)
	o.c = s.daemon()

	o.startsASandboxWithAFolder()
	o.usesTheMainWindow()
	o.answersForSites()
	o.readsAlerts(notes)
	o.isAskedByTheAgent()
	o.savesAnOfferedFile()
	o.sharesAnotherFolder()
	o.reviews()
	o.reviewsAfterDeleting()
}

func (o *owner) soon(what string, done func() bool) {
	o.t.Helper()
	if !within(15*time.Second, done) {
		o.t.Fatalf("gave up waiting for %s", what)
	}
}

func (o *owner) sandbox() *client.Sandbox {
	sandbox, err := o.c.Get(o.t.Context(), o.id)
	must(o.t, err)
	return sandbox
}

func (o *owner) run(command string) string {
	o.t.Helper()
	result, err := o.c.Exec(o.t.Context(), o.id, client.ExecRequest{Command: command})
	must(o.t, err)
	return result.Stdout
}

func (o *owner) awaitFile(name, want string) {
	o.t.Helper()
	o.soon(fmt.Sprintf("%s to hold %q", name, want), func() bool {
		content, _ := os.ReadFile(filepath.Join(o.dir, name)) // A missing file holds nothing.
		return string(content) == want
	})
}

func (o *owner) startsASandboxWithAFolder() {
	for name, text := range map[string]string{
		"letter.txt": "Dear Ann,\nthe total is 10.\nYours\n", "notes.txt": "mine\n", ".env": "KEY=1\n",
		".gitignore": "build/\n", ".git/HEAD": "ref: refs/heads/main\n",
	} {
		o.write("Taxes/"+name, text)
		must(o.t, os.Chmod(filepath.Join(o.dir, "Taxes", name), 0o600))
	}
	o.choose("New sandbox with options")
	window := o.look(1, "setup")
	o.typeAt(window, 200, 312, "~/Taxes")
	o.click(window, 23, 184)
	warned := o.look(1, "setup-web")
	require.Greater(o.t, warned.Dy(), window.Dy(), "the window makes room for a warning about web with a folder")
	o.click(warned, 23, 149)
	o.click(warned, lastX, buttonsY)
	o.open(0)
	o.s.wantLinks(1)
	require.Equal(o.t, "suspend", o.s.sandboxes()[0].OnExpire)
	sandbox, err := o.c.WaitReady(o.t.Context(), o.s.sandboxes()[0].ID, nil)
	must(o.t, err)
	o.id, o.name = sandbox.ID, sandbox.Name
	require.Equal(o.t, client.ProfileAsk, sandbox.Profile)
	require.Equal(o.t, "mine\n", o.run("cat ~/Shared/Taxes/notes.txt ~/Shared/Taxes/.env"))
}

func (o *owner) awaitApprovals(n int) {
	o.t.Helper()
	o.soon(fmt.Sprintf("%d approvals", n), func() bool {
		list, err := o.c.Approvals(o.t.Context())
		return err == nil && len(list.Approvals) == n
	})
}

// fetch starts a download in the guest, and returns a wait for what it gives.
func (o *owner) fetch(host string) func() string {
	got := make(chan string, 1)
	go func() {
		result, err := o.c.Exec(o.t.Context(), o.id, client.ExecRequest{Command: "curl -sf -m 50 http://" + host})
		if err != nil {
			result = &client.ExecResult{Stdout: err.Error()}
		}
		got <- result.Stdout
	}()
	return func() string { return <-got }
}

func (o *owner) answersForSites() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	defer server.Close()
	hosts := map[string]string{}
	for _, host := range []string{"www.a.test", "cdn.a.test", "once.test", "always.test"} {
		hosts[host+":80"] = server.Listener.Addr().String()
	}
	_, err := o.c.ChangeNetwork(o.t.Context(), o.id, client.NetworkChange{Network: client.Network{Hosts: hosts}})
	must(o.t, err)

	www := o.fetch("www.a.test")
	first := o.look(1, "request")
	focusKept := o.focusElsewhere()
	once := o.fetch("once.test")
	o.awaitApprovals(2)
	always, cdn := o.fetch("always.test"), o.fetch("cdn.a.test")
	o.awaitApprovals(4)
	others := o.fetch("ads[1-40].test -Z --parallel-immediate")
	o.awaitApprovals(44)
	window := o.lookFor("requests", onceX, answersY+lineHeight)
	require.Equal(o.t, first, window)
	require.True(o.t, focusKept(), "later requests take no focus")
	o.sees("Requests waiting for you (43)", trouble)

	o.click(window, 31, subdomainsY+lineHeight)
	o.click(window, sandboxX, answersY+lineHeight)
	o.awaitApprovals(42)
	require.Equal(o.t, "hellohello", www()+cdn())
	o.click(o.lookFor("request-answered", onceX, answersY), onceX, answersY)
	o.awaitApprovals(41)
	require.Equal(o.t, "hello", once())
	o.click(o.lookFor("request-once", onceX, answersY), alwaysX, answersY)
	o.awaitApprovals(40)
	require.Equal(o.t, "hello", always())

	o.click(o.look(1, "request-always"), lastX, buttonsY)
	o.open(0)
	o.choose("Requests waiting")
	o.click(o.look(1, "requests-again"), -155, buttonsY)
	o.awaitApprovals(0)
	require.Empty(o.t, others())
	o.click(o.look(1, "requests-none"), lastX, buttonsY)
	o.open(0)

	sandbox := o.sandbox()
	require.ElementsMatch(o.t, []string{"a.test", "*.a.test", "always.test:80"}, sandbox.Network.Allow)
	require.Len(o.t, sandbox.Refused, 40)
	profile, err := o.c.Profile(o.t.Context(), client.ProfileAsk)
	must(o.t, err)
	require.Equal(o.t, []string{"always.test:80"}, profile.Network.Allow)
}

func (o *owner) readsAlerts(notes *notifications) {
	o.run("curl -s http://ads1.test http://ads2.test")
	o.sees("Alerts (1)", trouble)
	require.Equal(o.t, []string{"Sandbox " + o.name + " wants to reach a new site", "Sandbox " + o.name + " tried to reach a site that is not allowed"}, notes.shown()[1:])
	o.choose("Alerts")
	window := o.look(1, "alerts")
	o.click(window, -70, 165)
	o.soon("the timeline to open", func() bool { return len(o.opened()) == 2 })
	require.Contains(o.t, o.opened()[1], "?show=timeline#ticket=")
	o.click(window, lastX, buttonsY)
	o.open(0)
}

func (o *owner) isAskedByTheAgent() {
	_, err := o.c.RequestApproval(o.t.Context(), o.id, client.ApprovalRequest{Kind: client.ApprovalTakeover, Reason: "Please <b>sign in</b> to the \u202ebank."})
	must(o.t, err)
	_, err = o.c.RequestApproval(o.t.Context(), o.id, client.ApprovalRequest{Kind: client.ApprovalFolder, Subject: "last year's receipts"})
	must(o.t, err)
	o.click(o.lookFor("request-takeover", onceX, answersY), onceX, answersY)
	o.soon("the viewer to open", func() bool { return len(o.opened()) == 3 })
	require.True(o.t, o.sandbox().TakenOver)
	o.soon("the menu to say so", func() bool { return strings.Contains(o.menu().String(), "you are driving") })
	must(o.t, o.c.HandBack(o.t.Context(), o.id))

	o.write("Photos/cat.txt", "cat\n")
	o.click(o.lookFor("request-folder", onceX, answersY-lineHeight), onceX, answersY-lineHeight)
	o.look(2, "picker-folder")
	o.xdotool("key", "Escape")
	o.click(o.lookFor("request-folder-again", onceX, answersY-lineHeight), onceX, answersY-lineHeight)
	o.look(2, "picker-again")
	o.xdotool("key", "Return") // The first folder of the home.
	o.look(2, "picker-inside")
	o.xdotool("key", "Tab", "Tab", "Tab", "Return")
	o.awaitApprovals(0)
	require.Equal(o.t, "cat\n", o.run("cat ~/Shared/Photos/cat.txt"))
	o.click(o.look(1, "request-folder-given"), lastX, buttonsY)
	o.open(0)
}

func (o *owner) sharesAnotherFolder() {
	o.write("Receipts/shop.txt", "12\n")
	o.write("Receipts/.ssh/id_ed25519", "key\n")
	o.choose(o.name, "Share a folder")
	window := o.look(1, "share")
	o.typeAt(window, 200, 116, "~/Receipt")
	o.click(window, lastX, buttonsY)
	window = o.look(1, "share-refused")
	o.typeAt(window, 300, 116, "s")

	// It is large enough to be cancelled on any machine, and takes no room.
	film := filepath.Join(o.dir, "Receipts", "film")
	o.write("Receipts/film", "")
	must(o.t, os.Truncate(film, 2<<30))
	o.click(window, lastX, buttonsY)
	progress := o.open(2)
	o.save("sharing")
	o.soon("the copy to be cancelled", func() bool {
		o.click(progress, lastX, buttonsY)
		return within(time.Second, func() bool { return len(o.windows(false)) == 1 })
	})
	window = o.look(1, "share-cancelled")
	require.Len(o.t, o.sandbox().Folders, 2)
	must(o.t, os.Remove(film))

	o.click(window, lastX, buttonsY)
	o.soon("the folder", func() bool { return len(o.sandbox().Folders) == 3 })
	o.click(o.look(1, "shared"), lastX, buttonsY)
	o.open(0)
	require.Equal(o.t, "shop.txt\n", o.run("ls -A ~/Shared/Receipts"))
}

func (o *owner) reviews() {
	const letter = "Dear Ann,\nthe total is 12.\nYours\n"
	o.run(`cd ~/Shared/Taxes && sed -i s/10/12/ letter.txt && echo theirs >notes.txt && echo '{}' >.mcp.json &&
		mkdir -p build ~/Downloads && touch junk.txt build/a.o build/b.o "$(printf '<b>photo\342\200\256gnp.txt')" && echo form >~/Downloads/form.txt`)
	o.write("Taxes/notes.txt", "mine, edited\n")
	o.choose(o.name, "Review changes")
	window := o.lookFor("review", lastX, buttonsY)
	// The rows are a heading, .mcp.json, the odd name, junk.txt, letter.txt and notes.txt.
	o.click(window, tickX, firstRowY+3*rowHeight)
	o.click(window, 200, firstRowY+4*rowHeight)
	o.look(1, "review-diff")
	o.click(window, lastX, buttonsY)
	o.awaitFile("Taxes/letter.txt", letter)
	o.awaitFile("Taxes/notes.txt", "mine, edited\n")
	o.soon("the apply to end, with nothing unticked, protected or ignored", func() bool {
		entries, err := os.ReadDir(filepath.Join(o.dir, "Taxes"))
		return err == nil && len(entries) == 5
	})

	o.click(o.look(1, "review-applied"), 240, buttonsY)
	o.awaitFile("Taxes/letter.txt", strings.Replace(letter, "12", "10", 1))

	o.click(o.lookFor("review-undone", lastX, buttonsY), tickX, firstRowY+5*rowHeight)
	o.click(window, 200, firstRowY+5*rowHeight)
	o.click(window, lastX, buttonsY)
	question := o.look(2, "review-risky")
	o.awaitFile("Taxes/notes.txt", "mine, edited\n")
	o.click(question, lastX, buttonsY)
	o.awaitFile("Taxes/notes.txt", "theirs\n")
	o.awaitFile("Taxes/letter.txt", letter)

	o.click(o.look(1, "review-rest"), -220, buttonsY)
	o.click(o.look(2, "picker"), lastX, buttonsY)
	o.awaitFile("form.txt", "form\n")
	o.write("Receipts/shop.txt", "13\n")
	o.click(o.look(1, "review-saved"), -230, 27)
	o.soon("the owner's edit to reach the sandbox", func() bool { return o.run("cat ~/Shared/Receipts/shop.txt") == "13\n" })
	o.click(o.look(1, "review-updated"), 36, buttonsY)
	o.open(0)
}

func (o *owner) reviewsAfterDeleting() {
	o.run("echo last >~/Shared/Receipts/last.txt")
	_, err := o.c.Changes(o.t.Context(), o.id)
	must(o.t, err)
	must(o.t, syscall.Kill(o.s.machinePID(), syscall.SIGKILL))
	o.sees("– failed", trouble)
	o.choose(o.name, "Delete")
	o.answer("delete", lastButton)
	item := "Review changes from " + o.name
	o.soon("the menu to offer the review", func() bool { return strings.Contains(o.menu().String(), item) })
	o.choose(item)
	window := o.lookFor("review-deleted", lastX, buttonsY)
	o.click(window, lastX, buttonsY)
	o.awaitFile("Receipts/last.txt", "last\n")
	o.click(o.look(1, "review-deleted-applied"), 120, buttonsY)
	o.click(o.look(2, "review-discard"), lastX, buttonsY)
	o.soon("the review to leave the menu", func() bool { return !strings.Contains(o.menu().String(), item) })
	o.look(1, "review-empty")
	require.NoFileExists(o.t, filepath.Join(o.dir, "Taxes", ".mcp.json"))
}

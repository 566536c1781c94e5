//go:build guest && unix

package folders_test

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestTheReviewCommand(t *testing.T) {
	f := newFolder(t, "work", files{"a.txt": "a\n", "both.txt": "both\n", ".gitignore": "*.log\n"})
	f.ref = useBox(t)
	belljar(t, 0, "share", f.dir)
	f.run(`echo A > a.txt; echo guest > both.txt; echo x > run.log; echo '{}' > .mcp.json; mkdir -p ~/Downloads; echo pdf > ~/Downloads/bill.pdf`)
	f.write(files{"both.txt": "host\n"})
	listed := belljar(t, 0, "review")
	contains(t, listed, "work/a.txt", "protected", "conflict", "1 more change that git ignores", "~/Downloads/bill.pdf")
	revision := regexp.MustCompile(`--revision (\w+)`).FindStringSubmatch(listed)[1]
	contains(t, belljar(t, 0, "review", "diff", "work/a.txt"), "-a\n+A\n")

	f.run(`echo unseen > a.txt`)
	contains(t, belljar(t, 1, "review", "apply", "work/both.txt"), "--overwrite")
	belljar(t, 0, "review", "apply", "box", "--revision", revision)
	f.has(files{"a.txt": "A\n", "both.txt": "host\n", ".gitignore": "*.log\n"})
	belljar(t, 0, "review", "apply", "work/both.txt", "--overwrite")
	f.has(files{"a.txt": "A\n", "both.txt": "guest\n", ".gitignore": "*.log\n"})
	belljar(t, 0, "review", "undo")
	contains(t, belljar(t, 0, "review", "apply", "work/"), "work/a.txt", "work/run.log")
	f.has(files{"a.txt": "unseen\n", "both.txt": "host\n", "run.log": "x\n", ".gitignore": "*.log\n"})
	belljar(t, 0, "review", "undo")
	belljar(t, 0, "review", "discard", "work/run.log")

	// In order: .mcp.json, a.txt and both.txt, then the download.
	saved := t.TempDir()
	cmd := command(t, "review")
	terminal, err := pty.Start(cmd)
	must(t, err)
	defer terminal.Close()
	_, err = io.WriteString(terminal, "\n\ny\nn\ns\n"+saved+"\n")
	must(t, err)
	shown, _ := io.ReadAll(terminal) // It ends in an error when the program does.
	t.Logf("%s", shown)
	must(t, cmd.Wait())
	contains(t, strings.ReplaceAll(string(shown), "\r", ""), "-A\n+unseen\n")
	f.has(files{"a.txt": "unseen\n", "both.txt": "host\n", ".gitignore": "*.log\n"})
	if got, err := os.ReadFile(saved + "/bill.pdf"); string(got) != "pdf\n" {
		t.Errorf("the download is %q: %v", got, err)
	}
}

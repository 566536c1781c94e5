package filenames

import (
	"flag"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may still say otherwise.
	os.Exit(m.Run())
}

var refusedNames = []string{
	"", ".", "..", "...", ".. ", "a/b", `a\b`, "a:b", "a::$DATA", "C:", "a*", "a?", "a\x00", "a\x1b[2J", "a\n", "gpj.\u202eexe", "\xff", "a.", "a ",
	"CON", "con.txt", "NUL .tar.gz", "COM1", "lpt²", "CONIN$", "GIT~1", "git~1.", "VSCODE~1", "PACKAG~1.JSO", "GI7EBA~1",
	".GIT", ".git.", ".git ", ".g\u200cit", ".gıt", "\u200b", strings.Repeat("é", 128),
}

func TestCheck(t *testing.T) {
	for _, name := range refusedNames {
		if Check(name) == nil {
			t.Errorf("%q is taken", name)
		}
	}
	for _, name := range []string{"a", ".git", ".gitignore", "console.txt", "com10", "京都 #1%.txt", "notes.txt~", "long-name~1", "👨‍👩‍👧.png", "Łódź", "-n", "a b"} {
		if err := Check(name); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
}

var protectedPaths = strings.Fields(`.git/hooks/pre-commit sub/.git/config .husky/pre-push bare.git/config .vscode/tasks.json .idea/workspace.xml
	.mcp.json .cursor/mcp.json .claude/settings.json AGENTS.md .bashrc .zshenv .envrc .config/autostart/a .github/workflows/ci.yml .gitlab-ci.yml
	package.json sub/setup.py Makefile a.lnk a.url a.desktop a.webloc a.exe a.bat a.ps1 a.sh A.app/Contents/Info.plist
	vite.config.ts web/webpack.config.prod.js karma.conf.js .mocharc.cjs .storybook/main.ts docs/conf.py x.docm x.xlsm x.xls`)

func TestProtected(t *testing.T) {
	for _, p := range protectedPaths {
		if Protected(p) == "" {
			t.Errorf("%s is not protected", p)
		}
	}
	for _, p := range strings.Fields("README.md src/main.go .gitignore data/package.csv git/hooks.txt taxes.xlsx a.docx src/config.ts tsconfig.json src.js") {
		if what := Protected(p); what != "" {
			t.Errorf("%s is %s", p, what)
		}
	}
}

// respell gives a path another spelling that Windows or macOS reads as the same.
func respell(t *rapid.T, p string) string {
	parts := strings.Split(p, "/")
	for i, part := range parts {
		var name strings.Builder
		for _, r := range part {
			letter := string(r)
			name.WriteString(rapid.SampledFrom([]string{letter, strings.ToUpper(letter), norm.NFD.String(letter), letter + "\u200c", "\ufeff" + letter}).Draw(t, "letter"))
		}
		parts[i] = name.String() + rapid.SampledFrom([]string{"", ".", " ", ". .", "::$DATA"}).Draw(t, "ending")
	}
	return strings.Join(parts, "/")
}

func TestNoSpellingEscapesAJudgement(t *testing.T) {
	hider, err := NewHider([]string{"Privé/"})
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		p := rapid.SampledFrom(protectedPaths).Draw(t, "protected")
		if other := respell(t, p); Key(other) != Key(p) || Protected(other) == "" {
			t.Fatalf("%q passes for another file than %q", other, p)
		}
		p = rapid.SampledFrom([]string{".env", "a/.env.local", "config/prod.env", "tls.key.bak", ".netrc~", ".ssh.old/config", ".ssh/config", "a/tls.key", "id_ed25519", "privé/a", ".docker/config.json"}).Draw(t, "hidden")
		if other := respell(t, p); !hider.Hides(other, false) {
			t.Fatalf("%q is not hidden", other)
		}
	})
}

// staysInside reads a path as Windows would, which is the most that any host makes of one.
func staysInside(p string) bool {
	for part := range strings.SplitSeq(strings.ReplaceAll(p, `\`, "/"), "/") {
		if strings.Trim(part, ". ") == "" || strings.ContainsAny(part, ":\x00") {
			return false
		}
	}
	return fs.ValidPath(p)
}

func checkName(t interface{ Fatalf(string, ...any) }, name string) {
	if Check(name) == nil && (!staysInside(name) || strings.ContainsAny(name, `/\`) || Key(name) == ".git" && name != ".git") {
		t.Fatalf("%q is taken", name)
	}
	repaired := Repair(name)
	for _, try := range []string{repaired, Numbered(repaired, 2), Numbered(repaired, 1_000_000)} {
		if err := Check(try); err != nil {
			t.Fatalf("%q became %q: %v", name, try, err)
		}
	}
	if Check(name) == nil && len(name) < 200 && repaired != name {
		t.Fatalf("%q became %q for no reason", name, repaired)
	}
}

func checkLink(t interface{ Fatalf(string, ...any) }, target string) {
	resolved, err := LinkTarget("a/b/link", target)
	if err == nil && (resolved != "." && !staysInside(resolved) || resolved != path.Join("a/b", target) || path.IsAbs(target)) {
		t.Fatalf("a link to %q is taken for one to %q", target, resolved)
	}
}

func TestNoPathLeavesTheFolder(t *testing.T) {
	pieces := rapid.SampledFrom(append([]string{"a", "/", "/", "..", "../", ".", " ", `\`, "~1"}, refusedNames...))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "pieces"), "")
		checkName(t, text)
		checkLink(t, text)
	})
	for target, inside := range map[string]bool{"../../c": true, "../..": true, "./c/": true, "../../../c": false, "c/../d": false, "/c": false, `..\..\..\c`: false} {
		if _, err := LinkTarget("a/b/link", target); (err == nil) != inside {
			t.Errorf("a link to %q: %v", target, err)
		}
	}
}

func FuzzNames(f *testing.F) {
	for _, name := range append([]string{"../c", "a.txt"}, refusedNames...) {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkName(t, text)
		checkLink(t, text)
	})
}

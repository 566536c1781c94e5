package connect

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

var (
	inJSON = mcpClient{format: jsonFormat{}, servers: "servers"}
	inTOML = mcpClient{format: tomlFormat{}, servers: "servers"}
	small  = table{{"command", "b"}, {"env", table{{"H", "h"}}}}
)

func TestWhatIsWritten(t *testing.T) {
	const pretty = "\"belljar\": {\n      \"command\": \"b\",\n      \"env\": {\n        \"H\": \"h\"\n      }\n    }"
	const header = "[servers.belljar]\ncommand = \"b\"\nenv = { H = \"h\" }"
	const inline = `belljar = { command = "b", env = { H = "h" } }`
	for _, c := range []struct {
		client       mcpClient
		before, want string
	}{
		{inJSON, "", "{\n  \"servers\": {\n    " + pretty + "\n  }\n}\n"},
		{inJSON, "// mine", "// mine\n{\n  \"servers\": {\n    " + pretty + "\n  }\n}\n"},
		{inJSON, "{\n  \"servers\": null\n}", "{\n  \"servers\": {\n    " + pretty + "\n  }\n}"},
		{inJSON, "{\n  \"servers\": {\n    \"a\": 1 // one\n  }\n} // end", "{\n  \"servers\": {\n    \"a\": 1, // one\n    " + pretty + "\n  }\n} // end"},
		{inJSON, "{\n  \"servers\": {\n    \"a\": 1,\n  },\n}", "{\n  \"servers\": {\n    \"a\": 1,\n    " + pretty + ",\n  },\n}"},
		{inJSON, "{\n  \"servers\": {\n    \"belljar\": {\"url\": \"u\"}\n  }\n}", "{\n  \"servers\": {\n    " + pretty + "\n  }\n}"},
		{
			inJSON, `{"servers": {"belljar": {"timeout": 9, "command": /* c */ "old", "env": {"X": "x", "H": "old"}}, "z": 1e999}}`,
			`{"servers": {"belljar": {"timeout": 9, "command": /* c */ "b", "env": {"X": "x", "H": "h"}}, "z": 1e999}}`,
		},
		{inTOML, "", header + "\n"},
		{inTOML, "a = nan # one", "a = nan # one\n\n" + header},
		{inTOML, "servers.a.command = 'x'\n[z]\n", "servers.a.command = 'x'\n[z]\n\n" + header + "\n"},
		{inTOML, "servers = {}\n", "servers = { " + inline + " }\n"},
		{inTOML, "servers = { a = { b = 1 } }\n", "servers = { a = { b = 1 }, " + inline + " }\n"},
		{inTOML, "[servers.belljar]\nurl = 'u'\n[servers.belljar.http_headers]\na = 'b'\n", header + "\n"},
		{
			inTOML, "[servers.\"belljar\"] # mine\ncommand = 'old' # c\ntimeout = 9\n\n[servers.belljar.env]\nX = 'x'\n\n[z]\n",
			"[servers.\"belljar\"] # mine\ncommand = \"b\" # c\ntimeout = 9\n\n[servers.belljar.env]\nX = 'x'\nH = \"h\"\n\n[z]\n",
		},
		{inTOML, "[servers]\nbelljar.command = 'b'\n", "[servers]\nbelljar.command = 'b'\nbelljar.env = { H = \"h\" }\n"},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			if newline == "\r\n" && !strings.Contains(c.before, "\n") {
				continue
			}
			got, err := c.client.register(strings.ReplaceAll(c.before, "\n", newline), small)
			require.NoError(t, err, c.before)
			require.Equal(t, strings.ReplaceAll(c.want, "\n", newline), got)
			checkEdits(t, c.client, c.before)
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	for text, want := range map[string]string{"{\n\"a\" 1}": "line 2", "[]": "not a JSON object", "null": "not a JSON object", `{"servers": []}`: "not a table", "{} {}": "not JSON"} {
		_, err := inJSON.register(text, small)
		require.ErrorContains(t, err, want)
	}
	for text, want := range map[string]string{"a = 1\nb =": "line 2", "[a]\n[a]": "not TOML", "[[servers]]": "not a table"} {
		_, err := inTOML.register(text, small)
		require.ErrorContains(t, err, want)
	}
}

// checkEdits holds what is true of any file that can be edited, and returns it without the entry again.
func checkEdits(t require.TestingT, c mcpClient, text string) (removed string) {
	const path = "C:\\Zoë's \"apps\"\\b <1>\x7f\u2028.exe"
	entry := table{{"command", path}, {"args", []any{"mcp"}}, {"env", table{{"H", path}}}}
	added, err := c.register(text, entry)
	require.NoError(t, err)
	decoded, err := c.format.decode(added)
	require.NoError(t, err)
	require.Equal(t, path, lookUp(decoded, "servers", "belljar", "command"))
	require.Equal(t, path, lookUp(decoded, "servers", "belljar", "env", "H"))
	again, err := c.register(added, entry)
	require.NoError(t, err)
	require.Equal(t, added, again)
	removed, err = c.unregister(added, text)
	require.NoError(t, err, added)
	decoded, _ = c.format.decode(removed)
	require.Nil(t, lookUp(decoded, "servers", "belljar"))
	return removed
}

func pick(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }

func drawObject(t *rapid.T, keys ...string) string {
	gap := func() string {
		return pick(t, "", " ", "\n", "\n\t", "\n\n  ", " // a, \"b\" } \n", "/* { */", "\n// c\n  ")
	}
	var members []string
	for _, key := range rapid.Permutation(keys).Draw(t, "keys")[:rapid.IntRange(0, len(keys)).Draw(t, "n")] {
		value := pick(t, "1.50", `"// no comment"`, "[1, 2,]", "null", `{"belljar": {}}`, `"\u00e9"`)
		if key == "servers" {
			value = drawObject(t, "x", "y")
		}
		members = append(members, fmt.Sprintf(`%s"%s"%s:%s%s`, gap(), key, gap(), gap(), value))
	}
	if len(members) == 0 {
		return "{" + pick(t, "", "\n// c\n", " /* c */\n") + "}"
	}
	return "{" + strings.Join(members, gap()+",") + pick(t, "", ",") + gap() + "}"
}

func drawTOML(t *rapid.T) string {
	blocks := []string{
		pick(t, "", "# top\n", "\n"), pick(t, "", "model = \"a#b\" # c\n", "text = '''\n[servers.belljar]\n'''\n"),
		pick(t, "", "servers = {}\n", "servers = {a = {command = 'x'}}\n", "servers.a.command = 'x'\n", "[servers]\n", "[servers.a] # c\nargs = [\n 'x', # c\n]\n\n"),
		pick(t, "", "[[list]]\nbelljar = 1\n", "[projects.\"/a.b\"]\n  x = 1\n"), pick(t, "", "# end", "\n"),
	}
	return strings.Join(blocks, "")
}

func TestRemovingGivesTheFileBackByteForByte(t *testing.T) {
	for c, draw := range map[*mcpClient]func(*rapid.T) string{
		&inJSON: func(t *rapid.T) string {
			return pick(t, "", "// top\n") + drawObject(t, "a", "servers", "z") + pick(t, "", "\n", " // end")
		},
		&inTOML: drawTOML,
	} {
		rapid.Check(t, func(t *rapid.T) {
			for range 10 {
				newline := pick(t, "\n", "\r\n")
				text := strings.ReplaceAll(draw(t), "\n", newline)
				require.Equal(t, text, checkEdits(t, *c, text))
				if added, _ := c.register(text, small); strings.Contains(text, "\r\n") {
					require.Equal(t, strings.Count(added, "\n"), strings.Count(added, "\r\n"))
				}
			}
		})
	}
}

func FuzzEditing(f *testing.F) {
	for _, seed := range []string{
		"", "{/**/\"servers\":{\"belljar\":1,// c\n\"belljar\":{\"command\":2},},}", "{\"servers\":{// c\n\"belljar\":1}}",
		"[servers]\nbelljar = { command = 'x', env.A = '1' }", "servers.belljar.command = 1\n[servers.belljar.env]\n[[a]]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, c := range []mcpClient{inJSON, inTOML} {
			before, _ := c.format.decode(text)
			for _, edit := range []func() (string, error){
				func() (string, error) { return c.register(text, small) }, func() (string, error) { return c.unregister(text, "") },
			} {
				if edited, err := edit(); err == nil {
					after, err := c.format.decode(edited)
					require.NoError(t, err)
					require.Equal(t, c.others(before), c.others(after))
				}
			}
			if added, err := c.register(text, small); err == nil {
				after, _ := c.format.decode(added)
				require.Equal(t, "h", lookUp(after, "servers", "belljar", "env", "H"))
			}
		}
	})
}

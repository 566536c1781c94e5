//go:build linux

// Package released holds Belljar to what it has released: the names that
// programs use, and the files that users have stored.
package released

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"belljar/e2e/rig"
)

const surfaceFile = "testdata/surface.txt"

var release = flag.Bool("release", false, "add today's names to "+surfaceFile)

// surface has a line for each name that a program can depend on.
type surface map[string]bool

func (s surface) add(words ...string) { s[strings.TrimSpace(strings.Join(words, " "))] = true }

func TestNoReleasedNameIsGone(t *testing.T) {
	r, now := rig.Start(t, rig.Options{}), surface{}
	now.addRoutes(t, r)
	now.addCommand(t, r)
	now.addSettings(t, r)
	now.addClient(t)
	now.addTools(t, r)

	released, err := os.ReadFile(surfaceFile)
	require.NoError(t, err)
	for line := range strings.Lines(string(released)) {
		if line = strings.TrimSpace(line); !now[line] {
			t.Errorf("gone or changed: %s", line)
		}
	}
	if *release && !t.Failed() {
		require.NoError(t, os.WriteFile(surfaceFile, []byte(strings.Join(slices.Sorted(maps.Keys(now)), "\n")+"\n"), 0o644))
	}
}

type schema struct {
	Ref        string `json:"$ref"`
	Type       any
	Items      *schema
	Properties map[string]*schema
	Enum       []any
}

func (s surface) addRoutes(t *testing.T, r *rig.Rig) {
	t.Helper()
	var doc struct {
		Paths map[string]map[string]struct {
			Parameters []struct{ Name, In string }
		}
		Components struct{ Schemas map[string]*schema }
	}
	data, err := r.Owner.OpenAPI(t.Context())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &doc))
	for path, methods := range doc.Paths {
		for method, operation := range methods {
			s.add("route", method, path)
			for _, p := range operation.Parameters {
				s.add("route", method, path, p.In, p.Name)
			}
		}
	}
	for name, body := range doc.Components.Schemas {
		s.addSchema(name, body)
	}
}

func (s surface) addSchema(name string, body *schema) {
	if len(body.Properties) == 0 && body.Items == nil && body.Type != "object" {
		s.add("json", name, strings.TrimSpace(strings.ReplaceAll(fmt.Sprint(body.Type, body.Ref), "<nil>", "")))
	}
	for _, value := range body.Enum {
		s.add("json", name, "=", fmt.Sprint(value))
	}
	for field, part := range body.Properties {
		s.addSchema(name+"."+field, part)
	}
	if body.Items != nil {
		s.addSchema(name+"[]", body.Items)
	}
}

func (s surface) addTools(t *testing.T, r *rig.Rig) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), r.Program, "mcp")
	cmd.Env = r.Env
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	require.NoError(t, err)
	defer session.Close()
	for tool, err := range session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		var input schema
		data, err := json.Marshal(tool.InputSchema)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &input))
		s.add("tool", tool.Name)
		s.addSchema("tool:"+tool.Name, &input)
	}
}

func output(t *testing.T, r *rig.Rig, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), r.Program, args...)
	cmd.Env = r.Env
	out, err := cmd.Output()
	require.NoError(t, err, args)
	return string(out)
}

var (
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][\w-]*) +[A-Z]`)
)

func (s surface) addCommand(t *testing.T, r *rig.Rig, words ...string) {
	t.Helper()
	name := slices.Concat([]string{"command belljar"}, words)
	s.add(name...)
	_, help, _ := strings.Cut(output(t, r, append([]string{"help"}, words...)...), "Usage:")
	help, _, _ = strings.Cut(help, "Global Flags:")
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		for _, spelling := range match[1:] {
			if spelling != "" && match[2] != "--help" {
				s.add(slices.Concat(name, []string{spelling})...)
			}
		}
	}
	for _, match := range commandLine.FindAllStringSubmatch(help, -1) {
		if match[1] != "belljar" && match[1] != "help" {
			s.addCommand(t, r, slices.Concat(words, match[1:])...)
		}
	}
}

func (s surface) addSettings(t *testing.T, r *rig.Rig) {
	t.Helper()
	var list struct{ Settings []struct{ Key string } }
	require.NoError(t, json.Unmarshal([]byte(output(t, r, "config", "list", "--json")), &list))
	for _, setting := range list.Settings {
		s.add("setting", setting.Key)
	}
}

func (s surface) addClient(t *testing.T) {
	t.Helper()
	paths, err := filepath.Glob("../../app/client/*.go")
	require.NoError(t, err)
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		ast.FileExports(file)
		ast.Inspect(file, s.addDeclaration)
	}
}

func (s surface) addDeclaration(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.FuncDecl:
		if receiver := typesOf(n.Recv); receiver == "" || ast.IsExported(strings.TrimPrefix(receiver, "*")) {
			s.add("go", strings.TrimSpace(receiver+" "+n.Name.Name)+"("+typesOf(n.Type.Params)+")", "("+typesOf(n.Type.Results)+")")
		}
	case *ast.ValueSpec:
		for _, name := range n.Names {
			s.add("go", name.Name)
		}
	case *ast.TypeSpec:
		s.add("go", n.Name.Name)
		if body, ok := n.Type.(*ast.StructType); ok {
			for _, field := range body.Fields.List {
				for _, name := range field.Names {
					s.add("go", n.Name.Name+"."+name.Name, types.ExprString(field.Type))
				}
			}
		}
	default:
		return true
	}
	return false
}

func typesOf(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	var names []string
	for _, field := range fields.List {
		names = append(names, slices.Repeat([]string{types.ExprString(field.Type)}, max(len(field.Names), 1))...)
	}
	return strings.Join(names, ", ")
}

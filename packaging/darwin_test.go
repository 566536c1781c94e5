package packaging

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Code for a Mac that needs cgo cannot be compiled without Apple's SDK. Its names
// and types can still be checked against the source of the real modules.
func TestDarwinCodeTypeChecks(t *testing.T) {
	const framework = module + "/vzmac/framework"
	sources := &sources{positions: token.NewFileSet(), parsed: map[string]*ast.File{}}
	for _, arch := range []string{"arm64", "amd64"} {
		t.Run(arch, func(t *testing.T) {
			tree := listForDarwin(t, sources, arch)
			for path, pkg := range tree.packages {
				if pkg.isChecked() {
					tree.load(path)
				}
			}
			for _, err := range tree.faults {
				t.Error(err)
			}
			for _, name := range []string{"vzmac/framework/mac_" + arch + ".go", "ui/tray/fyneshell/dock_darwin.go", "packaging/darwin_test.go"} {
				if path, _ := filepath.Abs("../" + name); !slices.Contains(tree.checked, path) {
					t.Errorf("%s is not among the %d files that were checked", name, len(tree.checked))
				}
			}

			for call, want := range map[string]string{
				`vz.NewLinuxBootLoader("kernel")`:          "",
				`vz.NewLinuxBootLoader(1)`:                 "cannot use 1",
				`vz.NewLinuxLoader("kernel")`:              "undefined: vz.NewLinuxLoader",
				`new(vz.VirtualMachine).Pause("for good")`: "too many arguments",
				`vz.NewMacOSBootLoader()`:                  map[string]string{"amd64": "undefined: vz.NewMacOSBootLoader"}[arch],
			} {
				planted, err := parser.ParseFile(sources.positions, "planted.go",
					"package framework\nimport \"github.com/Code-Hex/vz/v3\"\nfunc _() { "+call+" }", 0)
				if err != nil {
					t.Fatal(err)
				}
				tree.faults = nil
				tree.check(tree.packages[framework], planted)
				if err := errors.Join(tree.faults...); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
					t.Errorf("planting %s: want %q, got %v", call, want, err)
				}
			}
		})
	}
}

// listed is a package as `go list` describes it.
type listed struct {
	ImportPath, Dir, ForTest string
	GoFiles, CgoFiles        []string
	ImportMap                map[string]string
	Error                    *struct{ Err string }

	types *types.Package
}

// path leaves out the test that the package may be a variant for.
func (p *listed) path() string {
	path, _, _ := strings.Cut(p.ImportPath, " ")
	return path
}

// isChecked is true of our packages and their tests. Of any other, only the declarations are read.
func (p *listed) isChecked() bool {
	return strings.HasPrefix(p.path(), module+"/") && !strings.HasSuffix(p.path(), ".test") &&
		(p.ForTest == "" || p.ForTest == strings.TrimSuffix(p.path(), "_test"))
}

type sources struct {
	positions *token.FileSet
	parsed    map[string]*ast.File
}

// parse keeps a dependency's declarations only, which saves most of the memory.
func (s *sources) parse(path string, ours bool) (*ast.File, error) {
	if file := s.parsed[path]; file != nil {
		return file, nil
	}
	file, err := parser.ParseFile(s.positions, path, nil, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok && !ours && function.Body != nil {
			function.Body.List = nil
		}
	}
	s.parsed[path] = file
	return file, nil
}

type darwinTree struct {
	*sources
	arch     string
	packages map[string]*listed
	checked  []string
	faults   []error
}

func listForDarwin(t *testing.T, s *sources, arch string) *darwinTree {
	cmd := exec.Command("go", "list", "-e", "-deps", "-test", "-tags=guest", "-json=ImportPath,Dir,ForTest,GoFiles,CgoFiles,ImportMap,Error", "./...")
	cmd.Dir, cmd.Stderr = "..", t.Output()
	cmd.Env = append(os.Environ(), "GOOS=darwin", "GOARCH="+arch, "CGO_ENABLED=1")
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	tree := &darwinTree{sources: s, arch: arch, packages: map[string]*listed{}}
	for in := json.NewDecoder(bytes.NewReader(out)); in.More(); {
		pkg := new(listed)
		if err := in.Decode(pkg); err != nil {
			t.Fatal(err)
		}
		if pkg.Error != nil {
			t.Errorf("%s: %s", pkg.ImportPath, pkg.Error.Err)
		}
		tree.packages[pkg.ImportPath] = pkg
	}
	tree.packages["unsafe"].types = types.Unsafe
	return tree
}

func (d *darwinTree) load(path string) *types.Package {
	pkg := d.packages[path]
	if pkg.types == nil {
		pkg.types = d.check(pkg)
	}
	return pkg.types
}

func (d *darwinTree) check(pkg *listed, files ...*ast.File) *types.Package {
	for _, name := range slices.Concat(pkg.GoFiles, pkg.CgoFiles) {
		path := filepath.Join(pkg.Dir, name)
		file, err := d.parse(path, strings.HasPrefix(pkg.ImportPath, module+"/"))
		if err != nil {
			d.faults = append(d.faults, err)
			continue
		}
		if files = append(files, file); pkg.isChecked() {
			d.checked = append(d.checked, path)
		}
	}
	config := types.Config{
		FakeImportC: true, IgnoreFuncBodies: !pkg.isChecked(), Sizes: types.SizesFor("gc", d.arch), Importer: importer{d, pkg},
		Error: func(err error) {
			if pkg.isChecked() {
				d.faults = append(d.faults, err)
			}
		},
	}
	checked, _ := config.Check(pkg.path(), d.positions, files, nil)
	return checked
}

type importer struct {
	tree *darwinTree
	from *listed
}

func (i importer) Import(path string) (*types.Package, error) {
	if mapped, ok := i.from.ImportMap[path]; ok {
		path = mapped
	}
	if i.tree.packages[path] == nil {
		return nil, errors.New("go list left it out")
	}
	return i.tree.load(path), nil
}

package installer

import (
	"context"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesPreface = `Belljar's programs include the software named below, each under its own licence.
Its source is published under that name and version, as a Go module or an npm package.

The desktop image is made of unchanged Debian packages, the Linux kernel among them.
In a sandbox, /usr/share/doc/*/copyright gives their licences, and "dpkg-query -W" their
versions. Debian publishes the source of each.
`

var (
	licenceName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|notice|patents)([-._].*)?$`)
	codeName    = regexp.MustCompile(`\.(go|sh|js|json|ya?ml)$`)
)

// notices gathers the licences of all that is linked into the programs or the viewer.
func notices(ctx context.Context, checkout string, programs []string) ([]byte, error) {
	sources, err := goSources(ctx, checkout, programs)
	if err != nil {
		return nil, err
	}
	viewer, err := npmSources(filepath.Join(checkout, "ui/viewer"))
	if err != nil {
		return nil, err
	}
	maps.Copy(sources, viewer)

	var texts []string
	users := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		licences, err := licencesIn(sources[name])
		if err != nil {
			return nil, fmt.Errorf("reading the licence of %s: %w", name, err)
		}
		for _, l := range licences {
			if users[l.text] == nil {
				texts = append(texts, l.text)
			}
			users[l.text] = append(users[l.text], strings.TrimSpace(name+" "+l.file))
		}
	}
	all := []byte(noticesPreface)
	for _, text := range texts {
		all = fmt.Appendf(all, "\n%s\n%s\n\n%s\n", strings.Repeat("=", 78), strings.Join(users[text], "\n"), text)
	}
	return all, nil
}

// goSources gives the folder of each module in the programs, by its name and version.
func goSources(ctx context.Context, checkout string, programs []string) (map[string]string, error) {
	var modules []string
	for _, program := range programs {
		info, err := buildinfo.ReadFile(program)
		if err != nil {
			return nil, err
		}
		for _, module := range info.Deps {
			modules = append(modules, module.Path)
		}
	}
	root, err := run(ctx, checkout, "go", "env", "GOROOT")
	sources := map[string]string{"Go": filepath.Join(strings.TrimSpace(root), "LICENSE")}
	if err != nil || len(modules) == 0 {
		return sources, err
	}
	listed, err := run(ctx, checkout, "go", append([]string{"list", "-m", "-f", "{{.Path}} {{.Version}}\t{{.Dir}}"}, modules...)...)
	for line := range strings.Lines(listed) {
		name, dir, _ := strings.Cut(strings.TrimSpace(line), "\t")
		sources[name] = dir
	}
	return sources, err
}

// npmSources is goSources for the packages that a web page needs when it runs.
func npmSources(project string) (map[string]string, error) {
	data, err := os.ReadFile(filepath.Join(project, "package-lock.json"))
	if err != nil {
		return nil, err
	}
	var lock struct {
		Packages map[string]struct {
			Version string
			Dev     bool
		}
	}
	err = json.Unmarshal(data, &lock)
	sources := map[string]string{}
	for folder, p := range lock.Packages {
		if name, ok := strings.CutPrefix(folder, "node_modules/"); ok && !p.Dev {
			sources[name+" "+p.Version] = filepath.Join(project, folder)
		}
	}
	return sources, err
}

type licence struct{ file, text string }

// licencesIn looks in subfolders too, where fonts and C libraries have their own.
func licencesIn(source string) (found []licence, err error) {
	err = filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == "testdata":
			return fs.SkipDir
		case entry.IsDir() || !licenceName.MatchString(entry.Name()) || codeName.MatchString(entry.Name()):
			return nil
		}
		text, err := os.ReadFile(path)
		found = append(found, licence{
			file: strings.TrimPrefix(filepath.ToSlash(path[len(source):]), "/"),
			text: strings.Trim(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"),
		})
		return err
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("there is none in %s", source)
	}
	return found, err
}

package layers

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"belljar/app/builder"
)

// pipFiles are where pip names the index that it uses unless it is told another.
var pipFiles = []string{
	"/usr/lib/python3*/*-packages/pip/_internal/models/index.py", "/usr/local/lib/python3*/*-packages/pip/_internal/models/index.py",
	"/opt/*/lib/python3*/*-packages/pip/_internal/models/index.py",
}

var (
	pipDefault = regexp.MustCompile(`(?m)^PyPI = PackageIndex\(\s*["']([^"']+)["'],\s*file_storage_domain=["']([^"']+)["']`)
	pipIndex   = regexp.MustCompile(`(?m)^\s*index[-_]url\s*[=:]\s*(\S+)`)
)

// namedHosts are those of the URLs in the layers and the environment, and in a
// package manager's list of sources that a layer copies.
func (j *job) namedHosts() (hosts []string) {
	for _, layer := range j.layers {
		hosts = append(hosts, builder.Hosts(strings.Join(words(layer.Layer), " "))...)
		if layer.source != nil {
			hosts = append(hosts, builder.Sources(layer.source.sourceFiles(layer.Copy.To))...)
		}
	}
	for name, value := range j.Base.Config.Env {
		if strings.HasPrefix(name, "PIP_") || strings.HasPrefix(name, "UV_") {
			hosts = append(hosts, builder.Hosts(value)...)
		}
	}
	return hosts
}

func isSourceFile(name string) bool {
	return slices.ContainsFunc(builder.SourceFiles, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// pipSearch opens the gate to pip's own index, unless the image is set up for another.
type pipSearch struct {
	*job
	vm   *builder.Builder
	over bool
}

// before looks for pip in the image, and again after apt may have installed it. It
// stops for good at the first layer that runs other code, which could name any host.
func (p *pipSearch) before(ctx context.Context, index int) error {
	runsCode := func(l planned) bool { return l.Apt == nil && l.Copy == nil && l.Env == nil }
	if p.over || index > 0 && !runsCode(p.layers[index]) || !slices.ContainsFunc(p.layers, runsCode) {
		return nil
	}
	files, err := p.vm.Read(ctx, slices.Concat(pipFiles, builder.SourceFiles)...)
	if err != nil {
		return err
	}
	hosts, found := pipHosts(files, p.Base.Config.Env["PIP_INDEX_URL"])
	p.over = found || runsCode(p.layers[index])
	return p.vm.Allow(hosts)
}

func pipHosts(files map[string][]byte, index string) (hosts []string, found bool) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if m := pipDefault.FindSubmatch(files[name]); m != nil {
			hosts = builder.Hosts(string(m[1]) + " https://" + string(m[2]))
		} else if m := pipIndex.FindSubmatch(files[name]); m != nil && index == "" && strings.HasSuffix(name, "pip.conf") {
			index = string(m[1])
		}
	}
	if found = len(hosts) > 0; found && index != "" && !slices.Contains(builder.Hosts(index), hosts[0]) {
		return nil, true
	}
	return hosts, found
}

// indexOptions gives pip the sources that uv was given.
func indexOptions(args []string, env map[string]string) (options []string) {
	asPip := map[string]string{
		"-i": "--index-url", "--index-url": "--index-url", "--default-index": "--index-url", "UV_INDEX_URL": "--index-url", "UV_DEFAULT_INDEX": "--index-url",
		"--extra-index-url": "--extra-index-url", "--index": "--extra-index-url", "-f": "--find-links", "--find-links": "--find-links",
	}
	add := func(name, value string) {
		if asPip[name] != "" && value != "" {
			options = append(options, asPip[name]+"="+value)
		}
		// Unlike uv, pip refuses plain HTTP unless it is told to trust the host.
		if asPip[name] != "" && strings.HasPrefix(value, "http://") {
			for _, host := range builder.Hosts(value) {
				options = append(options, "--trusted-host="+host)
			}
		}
	}
	add("UV_INDEX_URL", env["UV_INDEX_URL"])
	add("UV_DEFAULT_INDEX", env["UV_DEFAULT_INDEX"])
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		if add(name, value); arg == "--no-index" {
			options = append(options, arg)
		}
	}
	return options
}

package bootstrap

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/ulikunitz/xz"
	"pault.ag/go/debian/deb"
)

// kernel is what booting takes from Debian's package.
type kernel struct {
	program []byte
	modules map[string]module
	builtIn []string
}

type module struct {
	file   string
	packed []byte
}

// moduleName is the same for a module's name and its file.
func moduleName(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return strings.ReplaceAll(name, "-", "_")
}

func readKernel(file []byte) (*kernel, error) {
	p, err := deb.Load(bytes.NewReader(file), "")
	if err != nil {
		return nil, err
	}
	defer func() { _ = p.Close() }()
	k := &kernel{modules: map[string]module{}}
	for {
		h, err := p.Data.Next()
		if errors.Is(err, io.EOF) {
			return k, nil
		} else if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(p.Data)
		if err != nil {
			return nil, err
		}
		switch name := path.Base(h.Name); {
		case strings.HasPrefix(name, "vmlinuz-"):
			k.program = data
		case strings.HasSuffix(name, ".ko.xz"):
			k.modules[moduleName(name)] = module{strings.TrimSuffix(name, ".xz"), data}
		case name == "modules.builtin":
			for file := range strings.FieldsSeq(string(data)) {
				k.builtIn = append(k.builtIn, moduleName(file))
			}
		}
	}
}

// bootFiles returns what the recipe's own script would leave in /boot/belljar, given its list of modules.
func (k *kernel) bootFiles(list []byte) (map[string][]byte, error) {
	files := map[string][]byte{"kernel": k.program}
	for line := range strings.Lines(string(list)) {
		group, names, _ := strings.Cut(line, " ")
		n := 10
		err := k.walk(strings.Fields(names), map[string]bool{}, func(file string, content []byte) {
			files[fmt.Sprintf("modules/%s/%d-%s", group, n, file)] = content
			n++
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// walk visits each module once, after those that it depends on.
func (k *kernel) walk(names []string, seen map[string]bool, visit func(file string, content []byte)) error {
	for _, name := range names {
		if name = moduleName(name); seen[name] || slices.Contains(k.builtIn, name) {
			continue
		}
		seen[name] = true
		content, depends, err := k.modules[name].unpack()
		if err != nil {
			return fmt.Errorf("the kernel has no sound module %s: %w", name, err)
		}
		if err := k.walk(depends, seen, visit); err != nil {
			return err
		}
		visit(k.modules[name].file, content)
	}
	return nil
}

func (m module) unpack() (content []byte, depends []string, err error) {
	unpacked, err := xz.NewReader(bytes.NewReader(m.packed))
	if err != nil {
		return nil, nil, err
	}
	if content, err = io.ReadAll(unpacked); err != nil {
		return nil, nil, err
	}
	object, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return nil, nil, err
	}
	section := object.Section(".modinfo")
	if section == nil {
		return nil, nil, errors.New("it does not describe itself")
	}
	info, err := section.Data()
	for field := range strings.SplitSeq(string(info), "\x00") {
		if list, ok := strings.CutPrefix(field, "depends="); ok && list != "" {
			depends = strings.Split(list, ",")
		}
	}
	return content, depends, err
}

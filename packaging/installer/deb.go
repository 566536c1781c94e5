package installer

import (
	"archive/tar"
	"context"
	"debug/elf"
	_ "embed" // for the script
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"belljar/assets/icons"
)

const desktopEntry = `[Desktop Entry]
Type=Application
Name=` + product + `
Comment=` + summary + `
Exec=belljar-tray
Icon=belljar
Categories=System;Emulator;
`

//go:embed prerm.sh
var prerm []byte

// Linux makes a .deb with nfpm, and a tarball of the same files that runs wherever it is unpacked.
func Linux(ctx context.Context, r Release, work, out string) error {
	const private, docs = "lib/belljar", "share/doc/belljar"
	prefix := tree(filepath.Join(work, "usr"))
	err := r.fill(ctx, prefix, layout{
		programs: map[string]string{"belljar": "bin", "belljar-tray": "bin", "belljar-task": private, r.linuxAgent(): private},
		image:    private, licences: docs,
	})
	if err != nil {
		return err
	}
	err = errors.Join(
		prefix.write("share/applications/belljar.desktop", []byte(desktopEntry)),
		prefix.write("share/icons/hicolor/scalable/apps/belljar.svg", icons.App),
		prefix.write("share/icons/hicolor/256x256/apps/belljar.png", icons.PNG(256)),
		// Small systems leave out all of share/doc but this file.
		prefix.write(docs+"/copyright", []byte("Belljar is under the Apache License 2.0, which is in LICENSE.txt.\nTHIRD-PARTY.txt has the licences of what it includes.\n")),
		prefix.seal(private),
	)
	if err != nil {
		return err
	}
	if err := makeDeb(ctx, r, prefix, filepath.Join(out, r.fileName("linux", ".deb"))); err != nil {
		return err
	}
	return makeTarball(prefix, r.fileName("linux", ""), filepath.Join(out, r.fileName("linux", ".tar.gz")))
}

func makeDeb(ctx context.Context, r Release, prefix tree, target string) error {
	work := tree(filepath.Dir(string(prefix)))
	libc, err := libcNeeded(prefix.path("bin/belljar-tray"))
	if err != nil {
		return err
	}
	qemu := map[string]string{"amd64": "qemu-system-x86", "arm64": "qemu-system-arm"}[r.Arch]
	type object = map[string]any
	names, err := prefix.files()
	if err != nil {
		return err
	}
	var contents []object
	for _, name := range names {
		contents = append(contents, object{"src": "usr/" + name, "dst": "/usr/" + name})
	}
	config, err := json.Marshal(object{
		"name": "belljar", "arch": r.Arch, "version": r.Version.Debian, "version_schema": "none",
		"section": "utils", "maintainer": authors, "license": "Apache-2.0",
		"description": summary + "\nEach runs in a virtual machine, reaches only the sites that you allow,\nand changes your files only after your review.",
		"depends": []string{
			qemu + " (>= 1:7.2)", libc, "ca-certificates", "xdg-utils",
			"libgl1", "libx11-6", "libxcursor1", "libxi6", "libxinerama1", "libxrandr2", "libxxf86vm1",
		},
		// The first run offers its fix only through pkexec.
		"recommends": []string{"pkexec"},
		"suggests":   []string{"gnome-keyring"},
		"contents":   contents,
		"scripts":    object{"preremove": "prerm"},
		"deb":        object{"compression": "zstd"},
	})
	if err := errors.Join(err, work.write("nfpm.json", config), work.write("prerm", prerm)); err != nil {
		return err
	}
	_, err = run(ctx, string(work), "nfpm", "package", "--config", "nfpm.json", "--packager", "deb", "--target", target)
	return err
}

// libcNeeded is the dependency on the oldest C library that has all that a program takes from it.
func libcNeeded(program string) (string, error) {
	file, err := elf.Open(program)
	if err != nil {
		return "", fmt.Errorf("%s: %w", filepath.Base(program), err)
	}
	defer file.Close()
	symbols, err := file.ImportedSymbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return "", err
	}
	newest := 0
	for _, symbol := range symbols {
		if minor, err := strconv.Atoi(strings.TrimPrefix(symbol.Version, "GLIBC_2.")); err == nil {
			newest = max(newest, minor)
		}
	}
	return fmt.Sprintf("libc6 (>= 2.%d)", newest), nil
}

func makeTarball(prefix tree, folder, target string) error {
	file, err := os.Create(target)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(file)
	archive := tar.NewWriter(compressed)
	names, err := prefix.files()
	for _, name := range names {
		if err == nil {
			err = addFile(archive, prefix.path(name), path.Join(folder, name))
		}
	}
	return errors.Join(err, archive.Close(), compressed.Close(), file.Close())
}

// addFile leaves out the owner, whom tar's own AddFS would record.
func addFile(archive *tar.Writer, source, name string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: int64(info.Mode() & fs.ModePerm), ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}

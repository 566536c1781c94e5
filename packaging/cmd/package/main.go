// Command package makes one system's installers of built programs. `make package` runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"

	"github.com/spf13/pflag"

	"belljar/packaging/installer"
)

var makers = map[string]installer.Maker{"linux": installer.Linux, "windows": installer.Windows, "macos": installer.MacOS}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	r := installer.Release{Checkout: "."}
	version := pflag.String("version", "dev", "the output of git describe")
	commits := pflag.Uint16("commits", 0, "how many commits lead to it")
	pflag.StringVar(&r.Arch, "arch", runtime.GOARCH, "the programs' architecture")
	pflag.StringVar(&r.Programs, "programs", "bin", "the folder of built programs")
	pflag.StringVar(&r.Image, "image", "", "the exported desktop image")
	pflag.StringVar(&r.Out, "out", "dist", "the folder for the installers")
	pflag.Parse()
	maker := makers[pflag.Arg(0)]
	if maker == nil || pflag.NArg() != 1 {
		return errors.New("name one system: linux, windows or macos")
	}
	if r.Version, err = installer.ParseVersion(*version, *commits); err != nil {
		return err
	}
	if err := r.CheckImage(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	made, err := r.Make(ctx, maker)
	if err != nil {
		return err
	}
	for _, path := range made {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		fmt.Printf("%4.0f MB  %s\n", float64(info.Size())/1e6, path)
	}
	return nil
}

// Command belljar-tray shows Belljar's sandboxes in the system tray.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/app"

	"belljar/app/client"
	"belljar/ui/tray"
	"belljar/ui/tray/fyneshell"
)

const usage = `Usage: belljar-tray

Shows Belljar's sandboxes in the system tray, and starts the daemon if need be.
It takes no arguments; BELLJAR_HOME chooses the home.`

// resumeSetup is given by Windows, after the restart that set-up asked for.
var resumeSetup = flag.String("setup", "", "")

func main() {
	flag.Usage = func() { fmt.Fprintln(os.Stderr, usage) }
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	switch err := run(); {
	case errors.Is(err, tray.ErrClaimed):
		fmt.Println("Belljar's tray is running already.")
	case err != nil:
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run() error {
	if err := fyneshell.CheckDesktop(); err != nil {
		return err
	}
	release, err := tray.Claim()
	if err != nil {
		return err
	}
	defer release()

	app.SetMetadata(fyne.AppMetadata{ID: "belljar", Name: "Belljar", Migrations: map[string]bool{"fyneDo": true}})
	return fyneshell.Run(app.New(), func(ctx context.Context, start bool) (*client.Client, error) {
		return client.Connect(ctx, client.Options{Start: start})
	}, offerSetup)
}

func offerSetup(ctx context.Context, t *tray.Tray) {
	if runtime.GOOS == "darwin" && runtime.GOARCH == "arm64" {
		t.OfferMacOS()
	}
	if runtime.GOOS != "windows" {
		return
	}
	t.OfferSetup(client.RunSetup)
	if *resumeSetup != "" {
		go t.ResumeSetup(ctx, *resumeSetup)
	}
}

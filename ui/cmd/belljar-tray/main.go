// Command belljar-tray shows Belljar's sandboxes in the system tray.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/app"

	"belljar/app/client"
	"belljar/ui/tray"
	"belljar/ui/tray/fyneshell"
)

const usage = `Usage: belljar-tray

Shows Belljar's sandboxes in the system tray, and starts the daemon if need be.
If it runs already, that one shows its window. BELLJAR_HOME chooses the home.`

// resumeSetup is given by Windows, after the restart that set-up asked for.
var resumeSetup = flag.String("setup", "", "")

func main() {
	flag.Usage = func() { fmt.Fprintln(os.Stderr, usage) }
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run() error {
	if err := fyneshell.CheckDesktop(); err != nil {
		return err
	}
	app.SetMetadata(fyne.AppMetadata{ID: "belljar", Name: "Belljar", Migrations: map[string]bool{"fyneDo": true}})
	release, err := tray.Claim()
	if errors.Is(err, tray.ErrClaimed) {
		raiseFirst()
		return nil
	}
	if err != nil {
		// Whoever opened it by its icon has no terminal to read that in.
		fyneshell.Tell(app.New(), tray.Dialog{Title: "Belljar could not start", Text: err.Error()})
		return err
	}
	defer release()
	return fyneshell.Run(app.New(), fyneshell.Options{Connect: connect, Events: events{}, Prepare: func(ctx context.Context, t *tray.Tray) {
		if runtime.GOOS != "windows" {
			t.OfferRemoval(release)
		}
		prepare(ctx, t)
	}})
}

func raiseFirst() {
	fmt.Println("Belljar's tray is running already.")
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if !tray.Knock(ctx) {
		fyneshell.Tell(app.New(), tray.Dialog{
			Title: "Belljar is running already",
			Text:  "It may be the version from before an update. Click its bell jar icon near the clock, choose Quit, and then open Belljar again.",
		})
	}
}

func connect(ctx context.Context, start bool) (*client.Client, error) {
	return client.Connect(ctx, client.Options{Start: start})
}

func prepare(ctx context.Context, t *tray.Tray) {
	switch {
	case runtime.GOOS == "windows":
		t.OfferSetup(client.RunSetup)
	case runtime.GOOS == "linux":
		t.OfferFixes(tray.LinuxSetup)
	case runtime.GOOS == "darwin" && runtime.GOARCH == "arm64":
		t.OfferMacOS()
	}
	if *resumeSetup != "" {
		t.ResumeSetup(ctx, *resumeSetup)
	} else {
		t.WelcomeIfNew(ctx)
	}
	go func() {
		if err := t.AnswerKnocks(ctx); err != nil {
			log.Println("A second launch will not raise this one:", err)
		}
	}()
}

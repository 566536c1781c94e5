package tray

import (
	"context"
	"slices"
	"time"

	"belljar/app/client"
)

var systemNames = map[string]string{"linux": "Linux", "windows": "Windows", "macos": "macOS"}

// system is a kind of sandbox that can be started from here.
type system struct {
	label, image, on string
	// unready is set for macOS until that is set up.
	unready bool
}

// listSystems always has Linux first. What cannot be found out in time is left out.
func (t *Tray) listSystems(ctx context.Context, c *client.Client) []system {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var onWindows, onMac bool
	t.update(func(s *state) { onWindows, onMac = s.offersSetup, s.offersMacOS })
	systems := []system{{label: "Linux"}}
	offer := func(s system) {
		if !slices.ContainsFunc(systems, func(other system) bool { return other.image == s.image && other.on == s.on }) {
			systems = append(systems, s)
		}
	}
	if onWindows && hasWindowsSandbox(ctx, c) {
		offer(system{label: "Windows", image: "windows"})
	}
	if list, err := c.Images(ctx); err == nil {
		for _, img := range list.Images {
			runs := img.OS == "linux" || img.OS == "windows" && onWindows || img.OS == "macos" && onMac
			if label := systemNames[img.OS]; runs && img.Name != desktopImage && !img.Headless && img.Damaged == "" {
				if img.Name != img.OS {
					label += " (" + oneLine(img.Name) + ")"
				}
				offer(system{label: label, image: img.Name})
			}
		}
	}
	if onMac {
		offer(system{label: "macOS (is set up first)", image: client.ImageMacOS, unready: true})
	}
	if list, err := c.Remotes(ctx); err == nil {
		for _, remote := range list.Remotes {
			if remote.Online {
				offer(system{label: "Linux, on the computer " + oneLine(remote.Name), on: remote.Location})
			}
		}
	}
	return systems
}

func hasWindowsSandbox(ctx context.Context, c *client.Client) bool {
	doctor, err := c.Doctor(ctx)
	return err == nil && slices.ContainsFunc(doctor.Runtimes, func(r client.Runtime) bool { return r.Name == "wsb" && r.Available })
}

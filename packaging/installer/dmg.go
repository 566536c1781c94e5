package installer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"howett.net/plist"

	"belljar/assets/icons"
	"belljar/guest/wire"
)

const (
	bundleID    = "app.belljar"
	bundleName  = product + ".app"
	mainProgram = "belljar-tray"
	vzHelper    = "belljar-vz"
	// The bundle's folders. Only code for a Mac may be in the first.
	macCode, macData = "Contents/MacOS", "Contents/Resources"
)

// MacOS makes Belljar.app in a disk image, with Apple's tools. It signs as
// MACOS_IDENTITY, or else ad hoc, and has the result notarised if
// MACOS_NOTARY_PROFILE names credentials that notarytool has stored.
func MacOS(ctx context.Context, r Release, work, out string) error {
	apple := apple{identity: os.Getenv("MACOS_IDENTITY"), profile: os.Getenv("MACOS_NOTARY_PROFILE")}
	if apple.profile != "" && apple.identity == "" {
		return errors.New("Apple notarises only what a Developer ID has signed: set MACOS_IDENTITY too")
	}
	volume := filepath.Join(work, "volume")
	app := tree(filepath.Join(volume, bundleName))
	if err := makeBundle(ctx, r, app, apple); err != nil {
		return err
	}
	// The app gets a ticket of its own, so that its first start needs no network.
	if err := apple.notariseApp(ctx, string(app), filepath.Join(work, product+".zip")); err != nil {
		return err
	}
	if err := os.Symlink("/Applications", filepath.Join(volume, "Applications")); err != nil {
		return err
	}
	image := filepath.Join(out, r.fileName("macos", ".dmg"))
	if _, err := run(ctx, "", "hdiutil", "create", "-volname", product, "-srcfolder", volume, "-fs", "HFS+", "-format", "ULFO", image); err != nil {
		return err
	}
	if err := apple.sign(ctx, image, "--identifier", bundleID+".dmg"); err != nil {
		return err
	}
	return apple.notarise(ctx, image, image)
}

func makeBundle(ctx context.Context, r Release, app tree, apple apple) error {
	inner := []string{"belljar", "belljar-task", vzHelper}
	if r.Arch == "arm64" {
		inner = append(inner, wire.MacAgentFile)
	}
	l := layout{programs: map[string]string{mainProgram: macCode, r.linuxAgent(): macData}, image: macData, licences: macData}
	for _, name := range inner {
		l.programs[name] = macCode
	}
	if err := r.fill(ctx, app, l); err != nil {
		return err
	}
	info, err := plist.MarshalIndent(infoPlist(r.Version), plist.XMLFormat, "\t")
	if err := errors.Join(err, app.write("Contents/Info.plist", info), app.write(macData+"/belljar.icns", icons.ICNS())); err != nil {
		return err
	}
	for _, name := range inner {
		args := []string{"--options", "runtime", "--identifier", bundleID + "." + name}
		if name == vzHelper {
			args = append(args, "--entitlements", filepath.Join(r.Checkout, "vzmac/cmd/belljar-vz/entitlements.plist"))
		}
		if err := apple.sign(ctx, app.path(macCode+"/"+name), args...); err != nil {
			return err
		}
	}
	// The bundle's signature goes into the main program, and covers the checksums.
	if err := app.seal(macData, macCode+"/"+mainProgram); err != nil {
		return err
	}
	if err := apple.sign(ctx, string(app), "--options", "runtime"); err != nil {
		return err
	}
	_, err = run(ctx, "", "codesign", "--verify", "--deep", "--strict", string(app))
	return err
}

func infoPlist(v Version) map[string]any {
	const sharing = "Belljar copies a folder that you share into a sandbox, and saves the changes that you accept."
	return map[string]any{
		"CFBundleInfoDictionaryVersion":     "6.0",
		"CFBundlePackageType":               "APPL",
		"CFBundleIdentifier":                bundleID,
		"CFBundleName":                      product,
		"CFBundleExecutable":                mainProgram,
		"CFBundleIconFile":                  "belljar.icns",
		"CFBundleShortVersionString":        v.short(),
		"CFBundleVersion":                   strconv.Itoa(int(v.Numbers[3])),
		"LSApplicationCategoryType":         "public.app-category.utilities",
		"LSMinimumSystemVersion":            "14.0",
		"LSUIElement":                       true,
		"NSHighResolutionCapable":           true,
		"NSHumanReadableCopyright":          authors,
		"NSDesktopFolderUsageDescription":   sharing,
		"NSDocumentsFolderUsageDescription": sharing,
		"NSDownloadsFolderUsageDescription": sharing,
		"NSLocalNetworkUsageDescription":    "Belljar connects to the computers and sites that you allow.",
	}
}

// apple holds the credentials, either of which may be empty.
type apple struct{ identity, profile string }

func (a apple) sign(ctx context.Context, path string, args ...string) error {
	if a.identity == "" {
		args = append(args, "--sign", "-")
	} else {
		args = append(args, "--sign", a.identity, "--timestamp")
	}
	_, err := run(ctx, "", "codesign", append(args, "--force", path)...)
	return err
}

func (a apple) notariseApp(ctx context.Context, app, archive string) error {
	if a.profile == "" {
		return nil
	}
	if _, err := run(ctx, "", "ditto", "-c", "-k", "--keepParent", app, archive); err != nil {
		return err
	}
	return a.notarise(ctx, archive, app)
}

// notarise sends one file to Apple, and staples the ticket to path.
func (a apple) notarise(ctx context.Context, upload, path string) error {
	if a.profile == "" {
		return nil
	}
	printed, err := run(ctx, "", "xcrun", "notarytool", "submit", upload, "--keychain-profile", a.profile, "--wait", "--output-format", "json")
	if err != nil {
		return err
	}
	// Its exit status says only that Apple answered.
	var answer struct{ ID, Status string }
	if json.Unmarshal([]byte(printed), &answer) != nil || answer.Status != "Accepted" {
		return fmt.Errorf("Apple did not accept %s: `xcrun notarytool log %s` says why\n%s", filepath.Base(path), answer.ID, printed)
	}
	_, err = run(ctx, "", "xcrun", "stapler", "staple", path)
	return err
}

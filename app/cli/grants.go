package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/profiles"
	"belljar/app/remotes"
	"belljar/app/settings"
)

// addGrantFlags adds the flags of up and run that say what the sandbox may reach.
func addGrantFlags(cmd *cobra.Command, r *client.CreateRequest) {
	r.Network = &client.Network{}
	cmd.Flags().StringVar(&r.Profile, "profile", "", "what it may reach: offline, ask, web or another `PROFILE`; the flags for rules, secrets and folders add to that")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("profile", fromDaemon(profileNames)))
	addNetworkFlags(cmd, r.Network, "network")
	addSecretAndFolderFlags(cmd, &r.Secrets, &r.Folders)
	cmd.Flags().BoolVar(&r.Record, "record", false, "keep full-size frames and typed text")
}

func addSecretAndFolderFlags(cmd *cobra.Command, secrets *[]string, folders *[]client.Folder) {
	f := cmd.Flags()
	f.StringArrayVar(secrets, "secret", nil, "grant a stored `SECRET`; may be repeated")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("secret", fromDaemon(secretNames)))
	add := func(readOnly bool) parsed {
		return parsed{"PATH", func(s string) error {
			path, err := folderPath(s)
			*folders = append(*folders, client.Folder{Path: path, ReadOnly: readOnly})
			return err
		}}
	}
	f.Var(add(false), "folder", "copy a folder in, as ~/Shared/ITS_NAME; may be repeated")
	f.Var(add(true), "folder-read-only", "the same, with no changes coming back")
	cobra.CheckErr(cmp.Or(cmd.MarkFlagDirname("folder"), cmd.MarkFlagDirname("folder-read-only")))
}

// folderPath is the full path of a folder as typed. No shell expands the ~ in
// --folder=~/x, or at a prompt.
func folderPath(typed string) (string, error) {
	// An unset shell variable must not share the current folder.
	if strings.TrimSpace(typed) == "" {
		return "", errors.New("the folder's path is empty")
	}
	if rest, ok := strings.CutPrefix(filepath.ToSlash(typed), "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return filepath.Abs(typed)
}

// addToProfile turns the grants of the flags into whole ones, since those of a
// request stand in place of its profile's.
func addToProfile(ctx context.Context, c *client.Client, config *settings.Config, r client.CreateRequest) (client.CreateRequest, error) {
	if r.Network != nil && reflect.ValueOf(*r.Network).IsZero() {
		r.Network = nil
	}
	if r.Network == nil && r.Secrets == nil && r.Folders == nil {
		return r, nil
	}
	if r.From != "" && r.Profile == "" {
		r.From = at(r.On, r.From)
		return addToSource(ctx, c, r)
	}
	if on := remotes.PlaceOf(r, config); client.IsRemote(on) {
		r.On = on
	}
	p, err := grantsBefore(ctx, c, config, r)
	if err != nil {
		return r, err
	}
	return addGrants(*p, r)
}

func addGrants(p client.Profile, r client.CreateRequest) (_ client.CreateRequest, err error) {
	if client.IsRemote(cmp.Or(r.On, r.From, r.Pool)) {
		p.Folders = nil // They are that machine's, which adds them itself.
	}
	r.Profile, r.Secrets, r.Folders = p.Name, append(p.Secrets, r.Secrets...), withFolders(p.Folders, r.Folders)
	if r.Network != nil {
		*r.Network, err = profiles.ChangeNetwork(p.Network, client.NetworkChange{Network: *r.Network})
	}
	return r, err
}

// withFolders keeps what a folder that is named again hides.
func withFolders(folders, more []client.Folder) []client.Folder {
	for _, f := range more {
		if i := indexOfFolder(folders, f.Path); i >= 0 {
			folders[i].ReadOnly = f.ReadOnly
		} else {
			folders = append(folders, f)
		}
	}
	return folders
}

func indexOfFolder(folders []client.Folder, typed string) int {
	want, err := folderPath(typed)
	return slices.IndexFunc(folders, func(f client.Folder) bool {
		path, _ := folderPath(f.Path)
		return err == nil && path == want
	})
}

package macdisk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belljar/guest/wire"
)

const (
	privacyDatabase = "Library/Application Support/com.apple.TCC/TCC.db"
	pickerApprovals = "/Library/Group Containers/group.com.apple.replayd/ScreenCaptureApprovals.plist"
	grantColumns    = "service, client, client_type, auth_value, auth_reason, auth_version, csreq"
)

// services ends with Full Disk Access, which covers the user's Downloads, Documents and Desktop.
var services = []string{"kTCCServiceScreenCapture", "kTCCServiceAccessibility", "kTCCServicePostEvent", "kTCCServiceSystemPolicyAllFiles"}

// Grant gives the app its privacy permissions, on a disk whose user has logged
// in once. The formats are private, so it may not take: refused says why, and the
// disk is then still sound. Only the guest can say whether the grants hold.
func (e Editor) Grant(ctx context.Context, app *App) (refused, err error) {
	err = e.edit(ctx, func(ctx context.Context, v *volume) error {
		refused = approvePicker(v)
		database, editErr := e.grantedDatabase(ctx, v, app)
		if refused = errors.Join(refused, editErr); editErr != nil {
			return nil
		}
		for suffix, content := range database {
			if err := v.rewrite(privacyDatabase+suffix, content); err != nil {
				return err
			}
		}
		return nil
	})
	return refused, err
}

// approvePicker puts off the monthly prompt about bypassing the window picker.
func approvePicker(v *volume) error {
	far := time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
	approval := map[string]any{"kScreenCaptureApprovalLastUsed": far, "kScreenCaptureApprovalLastAlerted": far, "kScreenCapturePrivacyHintDate": far}
	app := url.URL{Scheme: "file", Path: wire.MacApp + "/"}
	return v.put(onVolume(wire.MacHome+pickerApprovals), xmlPlist(map[string]any{app.String(): approval}), 0o600, owner{wire.MacUID, wire.MacGID})
}

// grantedDatabase returns the new content of the database's files, by suffix.
// sqlite3 gets a copy, so that it opens no path on the guest's disk.
func (e Editor) grantedDatabase(ctx context.Context, v *volume, app *App) (map[string][]byte, error) {
	dir, err := os.MkdirTemp(e.Dir, "grants")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	copied, files := filepath.Join(dir, "TCC.db"), map[string][]byte{}
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		data, err := v.read(privacyDatabase + suffix)
		if suffix != "" && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = os.WriteFile(copied+suffix, data, 0o600)
		}
		if err != nil {
			return nil, err
		}
		// What a log holds ends up in the database, so the log is emptied.
		files[suffix] = nil
	}
	if err := e.insertGrants(ctx, copied, app); err != nil {
		return nil, err
	}
	files[""], err = os.ReadFile(copied)
	return files, err
}

func (e Editor) insertGrants(ctx context.Context, database string, app *App) error {
	sql := func(statements string) ([]byte, error) {
		// Safe mode keeps a trigger in the database from touching any other file.
		return e.Host.Run(ctx, "/usr/bin/sqlite3", "-safe", "-batch", "-bail", "-init", os.DevNull, database, statements)
	}
	columns, err := sql("SELECT name FROM pragma_table_info('access')")
	if err != nil {
		return err
	}
	for column := range strings.SplitSeq(grantColumns, ", ") {
		if !slices.Contains(strings.Fields(string(columns)), column) {
			return fmt.Errorf("the privacy database has no column %s", column)
		}
	}
	var rows []string
	for _, service := range services {
		// The numbers mean a bundle's ID, allowed, set by the system, and version 1.
		rows = append(rows, fmt.Sprintf("('%s', '%s', 0, 2, 4, 1, X'%x')", service, wire.MacBundleID, app.requirement))
	}
	_, err = sql(fmt.Sprintf("BEGIN; DELETE FROM access WHERE client = '%s'; INSERT INTO access (%s) VALUES %s; COMMIT; PRAGMA wal_checkpoint(TRUNCATE)",
		wire.MacBundleID, grantColumns, strings.Join(rows, ", ")))
	return err
}

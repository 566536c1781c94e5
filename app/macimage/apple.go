package macimage

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"belljar/app/client"
	"belljar/app/download"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/settings"
	"belljar/hypervisor"
)

// Import installs macOS from a restore image on this computer.
func (m *Maker) Import(ctx context.Context, req client.ImportRequest, w Watcher) (*image.Image, error) {
	return m.run(ctx, req.Name, w, func(ctx context.Context, j *job) (*image.Image, error) {
		name := filepath.Base(req.Path)
		info, err := os.Stat(req.Path)
		switch {
		case err != nil:
			return nil, fault.New(fault.Invalid, "%s cannot be imported: %v.", name, errors.Unwrap(err)).WithHint("Check its path.")
		case !info.Mode().IsRegular() || !client.IsRestoreImage(name):
			return nil, fault.New(fault.Invalid, "%s is not a macOS restore image.", name).
				WithHint("Name an .ipsw file. A virtual machine's disk cannot be imported, as it would have to be mounted on this Mac.")
		}
		restore, err := j.inspect(ctx, req.Path)
		if err == nil {
			err = consent(req.Accept, fmt.Sprintf(installNotice, name), licenceNotice, grantsNotice)
		}
		if err != nil {
			return nil, err
		}
		key := fmt.Sprint(restore.Build, " ", settings.MacDiskGB.In(j.config))
		return j.fromOrigin(ctx, key, "", func(o origin) error { return j.install(ctx, req.Path, o, 0) })
	})
}

func (j *job) fromApple(ctx context.Context, accepted bool) (*image.Image, error) {
	if err := consent(accepted, downloadNotice, licenceNotice, grantsNotice); err != nil {
		return nil, err
	}
	j.say("Asking Apple for the newest macOS", 0)
	address, err := j.installer.LatestRestoreImage(ctx)
	if err != nil {
		return nil, err
	}
	return j.fromOrigin(ctx, address, "", func(o origin) error {
		ipsw := filepath.Join(string(o), "restore.ipsw")
		if err := j.download(ctx, address, ipsw); err != nil {
			return err
		}
		_, err := j.inspect(ctx, ipsw)
		if err == nil {
			err = j.install(ctx, ipsw, o, downloadedPercent)
		}
		if err == nil || errors.Is(err, errTooOld) || j.isDamaged(ctx, ipsw) {
			_ = os.Remove(ipsw) // It goes with its origin otherwise.
		}
		return err
	})
}

// How much of the way the download is, and the download and the installation together.
const downloadedPercent, installedPercent = 45, 70

func (j *job) download(ctx context.Context, address, path string) error {
	server, err := url.Parse(address)
	if err != nil || exists(path) {
		return err
	}
	way := j.Gate().Downloads(server.Host)
	defer way.Close()
	source := download.Source{Client: &http.Client{Transport: way}, URL: address, Stall: time.Duration(settings.DownloadStallS.In(j.config)) * time.Second}
	admit := func(size int64) error {
		if size > int64(settings.DownloadGB.In(j.config))<<30 {
			return settings.DownloadGB.Exceeded(j.config, "The size of the download")
		}
		return j.hasRoom(size)
	}
	progress := j.span("Downloading macOS", 0, downloadedPercent)
	return source.Save(ctx, path, admit, func(done, size int64) { progress(float64(done) / float64(size)) })
}

func (j *job) inspect(ctx context.Context, ipsw string) (hypervisor.RestoreImage, error) {
	restore, err := j.installer.InspectRestoreImage(ctx, ipsw)
	if err != nil {
		return restore, err
	}
	return restore, checkVersion(restore.Version)
}

func (j *job) install(ctx context.Context, ipsw string, o origin, fromPercent int) error {
	// An installation cannot be resumed.
	if err := errors.Join(os.RemoveAll(o.partial()), os.Mkdir(o.partial(), 0o700)); err != nil {
		return err
	}
	info, err := os.Stat(ipsw)
	if err == nil {
		err = j.hasRoom(info.Size() * 3 / 2)
	}
	if err != nil {
		return err
	}
	install := hypervisor.MacInstall{IPSW: ipsw, Bundle: o.partial(), DiskBytes: int64(settings.MacDiskGB.In(j.config)) << 30, CPUs: cpus, MemoryMB: memoryMB}
	if err = j.installer.InstallMac(ctx, install, j.span("Installing macOS", fromPercent, installedPercent)); err != nil {
		_ = os.RemoveAll(o.partial()) // The next try does so too.
	}
	return err
}

// isDamaged tells a bad download, which must go, from one that failed for
// another reason and is too large to fetch again for nothing. An IPSW is a ZIP file.
func (j *job) isDamaged(ctx context.Context, ipsw string) bool {
	if ctx.Err() != nil {
		return false
	}
	j.watcher.Progress(client.Progress{Step: "Checking the download", Percent: j.said.Percent})
	archive, err := zip.OpenReader(ipsw)
	if err == nil {
		defer archive.Close()
		for i := 0; i < len(archive.File) && err == nil; i++ {
			err = readThrough(ctx, archive.File[i])
		}
	}
	_, unreadable := errors.AsType[*fs.PathError](err)
	return err != nil && !unreadable && ctx.Err() == nil
}

func readThrough(ctx context.Context, file *zip.File) error {
	content, err := file.Open()
	for err == nil {
		if err = ctx.Err(); err == nil {
			_, err = io.CopyN(io.Discard, content, 32<<20)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

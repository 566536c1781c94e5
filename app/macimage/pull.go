package macimage

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/macimage/vmpull"
	"belljar/app/registry"
	"belljar/hypervisor"
)

// oldName spares a long download of an image whose name says that it is too old.
var oldName = regexp.MustCompile(`(?:^|/)macos-(monterey|ventura|sonoma)(?:-|$)`)

var oldVersions = map[string]string{"monterey": "12", "ventura": "13", "sonoma": "14"}

// Claims reports whether a request is for macOS by its words alone.
func Claims(req client.PullRequest) bool {
	reference := image.CleanName(req.Reference)
	repository, _, _ := strings.Cut(path.Base(reference), ":")
	return reference == client.ImageMacOS || image.CleanName(req.Name) == client.ImageMacOS || strings.HasPrefix(repository, "macos-")
}

// Pull makes an image from Apple's newest restore image, or from a Tart or Lume image.
func (m *Maker) Pull(ctx context.Context, req client.PullRequest, w Watcher) (*image.Image, error) {
	return m.run(ctx, req.Name, w, func(ctx context.Context, j *job) (*image.Image, error) {
		if image.CleanName(req.Reference) == client.ImageMacOS {
			return j.fromApple(ctx, req.Accept)
		}
		return j.fromRegistry(ctx, req)
	})
}

func (j *job) fromRegistry(ctx context.Context, req client.PullRequest) (*image.Image, error) {
	ref, err := registry.Parse(req.Reference)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(req.Reference, "/") {
		return nil, fault.New(fault.Invalid, "%.100q names no registry.", req.Reference).WithHint("Write registry/name:tag, or macos for Apple's own.")
	}
	if old := oldName.FindStringSubmatch(ref.Context().RepositoryStr()); old != nil {
		return nil, checkVersion(oldVersions[old[1]])
	}
	repo, err := registry.Open(ctx, ref, registry.Options{Gate: j.Gate(), Config: j.config, Credentials: req.Credentials})
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	remote, err := vmpull.Inspect(ctx, repo, j.config)
	if err != nil {
		return nil, err
	}
	err = consent(req.Accept, fmt.Sprintf(pullNotice, remote.Tool(), ref.Name(), gigabytes(remote.DownloadBytes))+" "+accountsNotice,
		fmt.Sprintf(mountWarning, ref.Context()), licenceNotice, grantsNotice)
	if err != nil {
		return nil, err
	}
	return j.fromOrigin(ctx, remote.Digest, ref.Context().Digest(remote.Digest).Name(), func(o origin) error {
		if !exists(filepath.Join(o.partial(), hypervisor.MacDisk)) {
			if err := j.hasRoom(remote.DownloadBytes); err != nil {
				return err
			}
		}
		return remote.Pull(ctx, o.partial(), j.span("Downloading the image", 0, installedPercent))
	})
}

package checkpoint

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/filenames"
	"belljar/app/home"
	"belljar/app/launch"
	"belljar/hypervisor"
	"belljar/hypervisor/disk"
)

// An archive is one zstd stream, whose checksum covers all of it. In it are the
// magic line, a line of JSON, and then the pieces of each file in turn: a piece is
// its offset and length as two big-endian int64s, then its bytes. Zeros are left
// out, and a piece of length 0 ends a file.
const (
	magic          = "belljar checkpoint\n"
	archiveVersion = 1
	maxHeadBytes   = 1 << 20
	maxFiles       = 16
	maxPiece       = 1 << 20
	window         = 4 << 20
	block          = 4096
)

// validFile leaves out paths, and formats such as qcow2 that can name other files.
var validFile = regexp.MustCompile(`^([A-Za-z]{1,30}\.(img|bin|json|vhdx)|` + hypervisor.MacAuxiliaryStorage + `|` + hypervisor.MacHardwareModel + `)$`)

// head has no grant, no token and no path of the host.
type head struct {
	Version     int               `json:"version"`
	Name        string            `json:"name"`
	CreatedAt   time.Time         `json:"created_at"`
	SandboxName string            `json:"sandbox_name"`
	Memory      bool              `json:"memory"`
	Image       string            `json:"image"`
	ImageDigest string            `json:"image_digest"`
	OS          string            `json:"os"`
	Arch        string            `json:"arch"`
	Runtime     string            `json:"runtime"`
	CPUs        int               `json:"cpus"`
	MemoryMB    int               `json:"memory_mb"`
	DiskGB      int               `json:"disk_gb"`
	Screen      client.Screen     `json:"screen"`
	Env         map[string]string `json:"env,omitempty"`
	Launch      launch.Plan       `json:"launch,omitzero"`
	Files       []file            `json:"files"`
}

type file struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

type piece struct{ Offset, Length int64 }

// Export writes the checkpoint as an archive.
func (l *Lease) Export(w io.Writer) error {
	h := head{
		Version: archiveVersion, Name: l.Name, CreatedAt: l.CreatedAt, SandboxName: l.SandboxName, Memory: l.Memory,
		Image: l.Image, ImageDigest: l.ImageDigest, OS: l.OS, Arch: runtime.GOARCH, Runtime: l.Runtime,
		CPUs: l.CPUs, MemoryMB: l.MemoryMB, DiskGB: l.DiskGB, Screen: l.Screen, Env: l.Env, Launch: l.Launch,
	}
	entries, err := os.ReadDir(l.Machine())
	if err != nil {
		return err
	}
	for _, e := range entries {
		info, err := e.Info()
		if err != nil {
			return err
		}
		if h.Files = append(h.Files, file{e.Name(), info.Size()}); checkFile(l.Machine(), e.Name()) != nil {
			return fault.New(fault.Unsupported, "Checkpoint %s cannot be exported, as its disk was in use or depends on files of this computer.", l.Name).
				WithHint("Under Hyper-V, only a checkpoint of a stopped Linux sandbox can be.")
		}
	}
	out, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	if _, err = io.WriteString(out, magic); err == nil {
		err = json.NewEncoder(out).Encode(h)
	}
	for _, f := range h.Files {
		if err == nil {
			err = pack(out, filepath.Join(l.Machine(), f.Name))
		}
	}
	if err != nil {
		return err // Without its end, the stream is never taken for whole.
	}
	return out.Close()
}

func pack(out io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	buffer := make([]byte, maxPiece)
	err = disk.EachData(f, func(start, end int64) error {
		for at := start; at < end; at += maxPiece {
			data := buffer[:min(end-at, maxPiece)]
			if _, err := f.ReadAt(data, at); err != nil {
				return err
			}
			if err := packData(out, at, data); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return binary.Write(out, binary.BigEndian, piece{})
}

var zeros [block]byte

// packData writes a piece for each run of blocks that are not zeros.
func packData(out io.Writer, offset int64, data []byte) error {
	for at := 0; at < len(data); at += block {
		start := at
		for at < len(data) && !bytes.HasPrefix(zeros[:], data[at:min(at+block, len(data))]) {
			at += block
		}
		if run := data[start:min(at, len(data))]; len(run) > 0 {
			if err := binary.Write(out, binary.BigEndian, piece{offset + int64(start), int64(len(run))}); err != nil {
				return err
			}
			if _, err := out.Write(run); err != nil {
				return err
			}
		}
	}
	return nil
}

// Intake says what an import may bring.
type Intake struct {
	// Admit sees the record before any file is written.
	Admit func(*Record) error
	// Room is asked before each write, with the bytes that will then have been written.
	Room func(bytes int64) error
}

func damaged(what string) *fault.Error {
	return fault.New(fault.Invalid, "The file is not a whole checkpoint of Belljar's: %s.", what).
		WithHint("Export it again with `belljar checkpoint export`, and copy all of it.")
}

// Import fills a draft from an archive, which may be hostile.
func (l *Lease) Import(r io.Reader, intake Intake) error {
	unpacked, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return err
	}
	defer unpacked.Close()
	in := bufio.NewReaderSize(unpacked, maxHeadBytes)
	h, err := readHead(in)
	if err != nil {
		return err
	}
	l.Checkpoint, l.Env = client.Checkpoint{
		ID: l.ID, Name: h.Name, CreatedAt: h.CreatedAt.UTC(), SandboxName: h.SandboxName, Imported: true, Memory: h.Memory,
		Image: h.Image, ImageDigest: h.ImageDigest, OS: h.OS, Runtime: h.Runtime, CPUs: h.CPUs, MemoryMB: h.MemoryMB, DiskGB: h.DiskGB, Screen: h.Screen,
	}, h.Env
	l.Launch = h.Launch.Imported()
	if err := intake.Admit(&l.Record); err != nil {
		return err
	}
	var written int64
	for _, f := range h.Files {
		err := unpack(in, filepath.Join(l.Machine(), f.Name), f.Bytes, func(n int64) error { written += n; return intake.Room(written) })
		if _, local := errors.AsType[*fs.PathError](err); local {
			return home.WriteFailure(err)
		}
		if err != nil {
			return err
		}
	}
	if _, err := in.ReadByte(); !errors.Is(err, io.EOF) { // This also has the checksum checked.
		return readFailure(err)
	}
	for _, f := range h.Files {
		if err := checkFile(l.Machine(), f.Name); err != nil {
			return err
		}
	}
	return nil
}

// readFailure keeps the words of an upload that stalled or was ended.
func readFailure(err error) error {
	if f, ok := errors.AsType[*fault.Error](err); ok {
		return f
	}
	return damaged("it is cut short or changed").WithCause(err)
}

var validWord = regexp.MustCompile(`^[[:graph:]]{1,255}$`)

func readHead(in *bufio.Reader) (h head, err error) {
	if line, err := in.ReadSlice('\n'); string(line) != magic {
		return h, damaged("it does not start like one").WithCause(err)
	}
	line, err := in.ReadSlice('\n')
	if err != nil {
		return h, readFailure(err)
	}
	switch err := json.Unmarshal(line, &h); {
	case h.Version > archiveVersion:
		return h, fault.New(fault.Unsupported, "The checkpoint was exported by a newer version of Belljar.").WithHint("Update Belljar.")
	case err != nil || h.Version < 1 || len(h.Files) == 0 || len(h.Files) > maxFiles || !validName.MatchString(h.Name) || !validName.MatchString(h.SandboxName):
		return h, damaged("its description is wrong")
	}
	for _, word := range []string{h.Image, h.ImageDigest, h.OS, h.Arch, h.Runtime} {
		if !validWord.MatchString(word) {
			return h, damaged("its description is wrong")
		}
	}
	if h.Arch != runtime.GOARCH {
		return h, fault.New(fault.Unsupported, "The checkpoint is of a computer with an %s processor, and this one has %s.", h.Arch, runtime.GOARCH)
	}
	seen := map[string]bool{}
	for _, f := range h.Files {
		// A format may add a little to the size of a disk.
		if !validFile.MatchString(f.Name) || filenames.Check(f.Name) != nil || seen[strings.ToLower(f.Name)] || f.Bytes < 0 || f.Bytes>>30 > int64(max(h.DiskGB, h.MemoryMB>>10)) {
			return h, damaged("it lists a file that none has")
		}
		seen[strings.ToLower(f.Name)] = true
	}
	return h, nil
}

func unpack(in io.Reader, path string, size int64, room func(int64) error) (err error) {
	if err := disk.EnsureRaw(path, size); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer out.Close()
	buffer := make([]byte, maxPiece)
	for end := int64(0); ; {
		var p piece
		switch err := binary.Read(in, binary.BigEndian, &p); {
		case err != nil:
			return readFailure(err)
		case p.Length == 0:
			return out.Sync()
		case p.Length < 0 || p.Length > maxPiece || p.Offset < end || p.Offset > size-p.Length:
			return damaged("a piece lies outside its file")
		}
		if _, err := io.ReadFull(in, buffer[:p.Length]); err != nil {
			return readFailure(err)
		}
		// A short piece takes a whole block of the disk.
		if err := room(max(p.Length, block)); err != nil {
			return err
		}
		if _, err := out.WriteAt(buffer[:p.Length], p.Offset); err != nil {
			return err
		}
		end = p.Offset + p.Length
	}
}

// checkFile refuses a disk that would make the hypervisor open another file. A
// VHDX that was not closed has a log, whose replay could give it a parent.
func checkFile(dir, name string) error {
	if !validFile.MatchString(name) {
		return damaged("it lists a file that none has")
	}
	if filepath.Ext(name) != ".vhdx" {
		return nil
	}
	if info, err := disk.ReadVHDX(filepath.Join(dir, name)); err != nil || info.Differencing || info.Dirty {
		return damaged("its disk is damaged, was not closed, or names another file as its parent").WithCause(err)
	}
	return nil
}

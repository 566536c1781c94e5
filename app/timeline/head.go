package timeline

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/home"
)

const (
	// format is the version of a head, and of the chains that it describes.
	format      = 1
	chainSuffix = ".jsonl"
	// maxRemarks bounds each of a head's Damage and Notes.
	maxRemarks = 20
)

// head says where each chain of a timeline ends. It is stored apart from them.
type head struct {
	Version int   `json:"version"`
	LastSeq int64 `json:"last_seq"`
	// Open is set until the daemon lets go of the timeline, so it tells of a crash.
	Open   bool              `json:"open,omitempty"`
	Chains map[string]*chain `json:"chains"`
	// ThumbnailsFrom is the first entry whose thumbnail was not trimmed.
	ThumbnailsFrom int64 `json:"thumbnails_from,omitempty"`
	// Damage is tampering whose traces trimming, or a new head, would have hidden.
	Damage []string `json:"damage,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// chain is the entries of one kind, in one file. Each has its own caps.
type chain struct {
	Hash    string    `json:"hash"`
	LastSeq int64     `json:"last_seq"`
	Bytes   int64     `json:"bytes"`
	Oldest  time.Time `json:"oldest,omitzero"` // of the entries that are kept
	// Markers are the digests of the lines that stand for trimmed entries.
	Markers []string `json:"markers,omitempty"`
}

// chainOf keeps apart what a flood of the other must not push out.
func chainOf(e client.TimelineEvent) string {
	switch {
	case e.Kind == client.KindAlert && e.Alert != "":
		return e.Kind + "-" + e.Alert
	case e.Kind == client.KindNetwork && e.Allowed != nil && !*e.Allowed:
		return e.Kind + "-blocked"
	}
	return e.Kind
}

func kindOf(chain string) string {
	kind, _, _ := strings.Cut(chain, "-")
	return kind
}

func (t *Timeline) chainPath(name string) string { return filepath.Join(t.dir, name+chainSuffix) }

// chainNames lists the chains that the head or the folder has.
func (t *Timeline) chainNames() (names []string) {
	entries, _ := os.ReadDir(t.dir) // A chain that cannot be listed cannot be read either.
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), chainSuffix); ok {
			names = append(names, name)
		}
	}
	for name := range t.head.Chains {
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// readChain takes a file that is missing for an empty one.
func (t *Timeline) readChain(name string) ([]byte, error) {
	data, err := os.ReadFile(t.chainPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func readHead(path string) (head, error) {
	h := head{Version: format}
	err := home.ReadJSON(path, format, &h)
	for name, c := range h.Chains {
		if c == nil || !filepath.IsLocal(name) || filepath.Base(name) != name {
			err = errors.New("it is damaged: a chain is not valid")
		}
	}
	if err != nil || h.Chains == nil {
		h.Chains = map[string]*chain{}
	}
	if err != nil {
		return head{Version: format, Chains: h.Chains}, err
	}
	return h, nil
}

func (t *Timeline) saveHead() error {
	err := os.MkdirAll(filepath.Dir(t.headPath), 0o700)
	if err == nil {
		err = home.WriteJSON(t.headPath, t.head)
	}
	t.unsaved = err != nil
	return err
}

// digest changes with any entry, and with nothing else.
func (h head) digest() string {
	ends := map[string]string{}
	for name, c := range h.Chains {
		ends[name] = c.Hash
	}
	data, _ := json.Marshal(ends) // Strings always marshal.
	return digest(data)
}

// remark adds what a list lacks, as far as there is room.
func remark(list []string, more ...string) []string {
	for _, text := range more {
		if len(list) < maxRemarks && !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

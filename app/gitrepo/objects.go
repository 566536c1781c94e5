package gitrepo

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"belljar/app/filenames"
)

// Export is the shell command that prints a guest's new commits for ReadExport.
// It runs in the guest, in the .git folder, and reads "^ID" lines for the
// commits that the host has.
const Export = `export GIT_DIR=. GIT_NO_REPLACE_OBJECTS=1
git for-each-ref --format='%(objectname) %(refname:lstrip=2)' refs/heads || exit
git symbolic-ref -q HEAD >/dev/null || { echo "$(git rev-parse HEAD) detached"; head=HEAD; }
echo
ids=$(git rev-list --ignore-missing --objects --no-object-names --branches $head --stdin) || exit
[ -z "$ids" ] || echo "$ids" | git cat-file --batch`

const (
	maxBranches = 100
	maxObjects  = 500_000
	// maxParsed is the largest commit or tree, which are read into memory.
	maxParsed = 16 << 20
)

// Tip is where one of the guest's branches stands.
type Tip struct {
	Name   string
	Commit plumbing.Hash
}

// Exported is a guest's new objects, each known by the hash that the host made.
type Exported struct {
	// Tips are the branches that end in a new commit.
	Tips    []Tip
	source  io.ReaderAt
	objects map[plumbing.Hash]span
}

type span struct {
	kind         plumbing.ObjectType
	offset, size int64
}

var errDamaged = errors.New("The sandbox's commits are damaged.")

// ReadExport indexes what Export printed.
func ReadExport(source io.ReaderAt, size int64) (*Exported, error) {
	e := &Exported{source: source, objects: map[plumbing.Hash]span{}}
	section := io.NewSectionReader(source, 0, size)
	in := bufio.NewReader(section)
	var tips []Tip
	for len(tips) <= maxObjects {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return nil, errDamaged
		}
		id, name, ok := strings.Cut(strings.TrimSuffix(string(line), "\n"), " ")
		if !ok {
			break
		}
		tips = append(tips, Tip{name[:min(len(name), 100)], plumbing.NewHash(id)})
	}
	for {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, io.EOF) && len(line) == 0 {
			break
		}
		at, _ := section.Seek(0, io.SeekCurrent)
		if err := e.index(string(line), in, at-int64(in.Buffered())); err != nil {
			return nil, err
		}
	}
	for _, tip := range tips {
		if e.objects[tip.Commit].kind == plumbing.CommitObject {
			e.Tips = append(e.Tips, tip)
		}
	}
	if len(e.Tips) > maxBranches {
		return nil, fmt.Errorf("The sandbox has new commits on more than %d branches.", maxBranches)
	}
	return e, nil
}

func (e *Exported) index(header string, in *bufio.Reader, offset int64) error {
	fields := strings.Fields(header)
	if len(fields) != 3 {
		return errDamaged
	}
	if len(e.objects) == maxObjects {
		return fmt.Errorf("The sandbox's commits hold more than %d objects.", maxObjects)
	}
	kind, kindErr := plumbing.ParseObjectType(fields[1])
	size, sizeErr := strconv.ParseInt(fields[2], 10, 64)
	if kindErr != nil || sizeErr != nil || size < 0 || kind > plumbing.BlobObject || kind != plumbing.BlobObject && size > maxParsed {
		return errDamaged
	}
	hasher := plumbing.NewHasher(kind, size)
	_, err := io.CopyN(hasher, in, size)
	if end, _ := in.ReadByte(); err != nil || end != '\n' || hasher.Sum().String() != fields[0] {
		return errDamaged
	}
	e.objects[hasher.Sum()] = span{kind, offset, size}
	return nil
}

func (e *Exported) open(s span) io.Reader { return io.NewSectionReader(e.source, s.offset, s.size) }

type commit struct {
	tree    plumbing.Hash
	parents []plumbing.Hash
	subject string
}

var commitHeader = regexp.MustCompile(`^tree ([0-9a-f]{40})\n((?:parent [0-9a-f]{40}\n)*)` +
	`author [^<>\n]* <[^<>\n]*> \d{1,18} [+-]\d{4}\ncommitter [^<>\n]* <[^<>\n]*> \d{1,18} [+-]\d{4}\n`)

func parseCommit(data []byte) (commit, error) {
	match := commitHeader.FindSubmatch(data)
	if match == nil || bytes.IndexByte(data, 0) >= 0 {
		return commit{}, errDamaged
	}
	c := commit{tree: plumbing.NewHash(string(match[1]))}
	for line := range strings.Lines(string(match[2])) {
		c.parents = append(c.parents, plumbing.NewHash(line[len("parent "):len(line)-1]))
	}
	_, message, _ := bytes.Cut(data, []byte("\n\n"))
	subject, _, _ := bytes.Cut(message, []byte("\n"))
	c.subject = fmt.Sprintf("%.200s", subject)
	return c, nil
}

type treeEntry struct {
	name string
	mode filemode.FileMode
	id   plumbing.Hash
}

func parseTree(data []byte) (entries []treeEntry, err error) {
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, ok := strings.Cut(string(head), " ")
		entry := treeEntry{name: name}
		if entry.mode, err = filemode.New(mode); err != nil || !ok || len(rest) < len(entry.id) {
			return nil, errDamaged
		}
		data = rest[copy(entry.id[:], rest):]
		entries = append(entries, entry)
	}
	return entries, nil
}

// checkTree refuses what git's fsck would, and any name that a checkout could
// take for another or for a way out. had are the names that the host knows there.
func checkTree(entries []treeEntry, had map[string]treeEntry) error {
	keys, last := map[string]string{}, ""
	for _, entry := range entries {
		order, key := entry.name, filenames.Key(entry.name)
		if entry.mode == filemode.Dir {
			order += "/"
		}
		twin, twice := keys[key]
		if order <= last || twin == entry.name || entry.mode.IsMalformed() {
			return errDamaged
		}
		keys[key], last = entry.name, order
		_, known := had[entry.name]
		_, knownTwin := had[twin]
		switch err := filenames.Check(entry.name); {
		case key == ".git" || key == ".gitmodules" && entry.mode == filemode.Symlink:
			return fmt.Errorf("A commit holds %.100q, which git does not allow.", entry.name)
		case err != nil && !known:
			return fmt.Errorf("A commit holds %.100q. %w", entry.name, err)
		case twice && (!known || !knownTwin):
			return fmt.Errorf("A commit holds %.100q and %.100q, which Windows and macOS take for one name.", twin, entry.name)
		}
	}
	return nil
}

package tray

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
	"sync"

	"github.com/adrg/xdg"

	"belljar/app/client"
)

// PickerView is what the window shows in which a folder of this computer is chosen.
// The toolkit's own picker reads the disk on the UI's thread, and needs a mouse.
type PickerView struct {
	Title  string
	Places []Place
	// Folder is where the person is, and Inside has the folders there.
	Folder Place
	Inside []Place
	Notice Notice
}

// Place is a folder, with a label that is safe to show.
type Place struct{ Label, Path string }

// Picker is the model of that window. A disk that does not answer holds up nothing but its own listing.
type Picker struct {
	tray   *Tray
	ctx    context.Context
	end    context.CancelFunc
	window Window[PickerView]
	chosen chan string

	mu   sync.Mutex
	view PickerView
	// visits counts them, so that only the last one is shown.
	visits int
	// endNaming closes the form of NewFolder.
	endNaming context.CancelFunc
}

// pickFolder lets the person choose a folder, and waits for that.
func (t *Tray) pickFolder(ctx context.Context, title string) (path string, picked bool) {
	return t.newPicker(ctx, title).pick()
}

func (t *Tray) newPicker(ctx context.Context, title string) *Picker {
	p := &Picker{tray: t, chosen: make(chan string, 1), view: PickerView{Title: title}, endNaming: func() {}}
	p.ctx, p.end = context.WithCancel(ctx)
	p.window = t.shell.PickerWindow(p)
	return p
}

func (p *Picker) pick() (path string, picked bool) {
	defer p.window.Close()
	defer p.end()
	p.view.Places = places()
	p.Open(p.view.Places[0].Path)
	select {
	case path := <-p.chosen:
		return path, true
	case <-p.ctx.Done():
		return "", false
	}
}

func places() []Place {
	found := []Place{{"Home", xdg.Home}}
	for _, dir := range []string{xdg.UserDirs.Desktop, xdg.UserDirs.Documents, xdg.UserDirs.Download} {
		if isFolder(dir) && filepath.Clean(dir) != filepath.Clean(xdg.Home) {
			found = append(found, Place{visible(filepath.Base(dir)), dir})
		}
	}
	return append(found, drives()...)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Open goes to a folder.
func (p *Picker) Open(path string) { p.visit(func(Place) string { return path }, false) }

// Up goes to the folder that holds this one.
func (p *Picker) Up() { p.visit(func(at Place) string { return filepath.Dir(at.Path) }, false) }

// Go goes to what the address box says.
func (p *Picker) Go(address string) { p.visit(addressed(address), false) }

// Choose ends with the folder that the address box names.
func (p *Picker) Choose(address string) { p.visit(addressed(address), true) }

// Closed says that the person closed the window.
func (p *Picker) Closed() { p.end() }

// addressed takes a path as people type or paste it.
func addressed(address string) func(at Place) string {
	return func(at Place) string {
		path := strings.Trim(address, " \t\r\n\ufeff\"")
		if address == at.Label {
			return at.Path
		}
		if link, err := url.Parse(path); err == nil && link.Scheme == "file" && link.Host == "" {
			if path = link.Path; filepath.IsAbs(strings.TrimPrefix(path, "/")) { // As in file:///C:/Users.
				path = path[1:]
			}
		}
		if rest, home := strings.CutPrefix(path, "~"); home && (rest == "" || os.IsPathSeparator(rest[0])) {
			return filepath.Join(xdg.Home, rest)
		}
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(at.Path, path)
	}
}

func (p *Picker) visit(where func(at Place) string, choose bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.visits++
	visit, path := p.visits, where(p.view.Folder)
	p.view.Notice = Notice{Text: "Opening…"}
	p.window.Draw(p.view)
	go func() {
		inside, err := foldersIn(path)
		p.mu.Lock()
		defer p.mu.Unlock()
		switch {
		case visit != p.visits:
			return
		case err != nil:
			p.view.Notice = Notice{Text: whyNot("opened", path, err), Failed: true}
		case choose && len(p.chosen) == 0:
			p.chosen <- path
		default:
			p.view.Folder, p.view.Inside, p.view.Notice = Place{visible(path), path}, inside, Notice{}
			if len(inside) == 0 {
				p.view.Notice.Text = "There are no folders inside this one."
			}
		}
		p.window.Draw(p.view)
	}()
}

// foldersIn leaves out hidden ones, which can still be typed.
func foldersIn(path string) (inside []Place, err error) {
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		full := filepath.Join(path, entry.Name())
		if !strings.HasPrefix(entry.Name(), ".") && !markedHidden(entry) && (entry.IsDir() || !entry.Type().IsRegular() && isFolder(full)) {
			inside = append(inside, Place{visible(entry.Name()), full})
		}
	}
	slices.SortStableFunc(inside, func(a, b Place) int { return strings.Compare(strings.ToLower(a.Label), strings.ToLower(b.Label)) })
	return inside, err
}

func whyNot(done, path string, err error) string {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Sprintf("%s cannot be %s: %v. Try another.", quote(filepath.Base(path)), done, err)
}

// NewFolder asks for a name, makes that folder in this one, and goes there.
func (p *Picker) NewFolder() {
	p.mu.Lock()
	defer p.mu.Unlock()
	in, name := p.view.Folder, &Field{Label: "Name"}
	form := Form{Title: "New folder", Text: "It is made in " + quote(in.Label) + ".", Fields: []*Field{name}, Confirm: "Make it"}
	p.endNaming() // An earlier form may be out of sight, and for another folder.
	ctx, end := context.WithCancel(p.ctx)
	p.endNaming = end
	go func() {
		defer end()
		// It fails only once it has been ended.
		_, _ = p.tray.fillIn(ctx, form, func(*client.Client) (string, error) {
			made, err := makeFolder(in.Path, strings.TrimSpace(name.Text))
			if err == nil {
				p.Open(made)
			}
			return "", err
		})
	}()
}

func makeFolder(in, name string) (path string, err error) {
	if !filepath.IsLocal(name) || filepath.Base(name) != name || in == "" {
		return "", errors.New("Give the folder a name, without slashes.")
	}
	path = filepath.Join(in, name)
	if err := os.Mkdir(path, 0o777); err != nil && !isFolder(path) { //nolint:gosec // It is the person's own, so their umask decides.
		return "", errors.New(whyNot("made", path, err))
	}
	return path, nil
}

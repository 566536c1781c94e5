package tray

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/adrg/xdg"
	"github.com/stretchr/testify/require"
)

// pickerShell hands over a picker's model, and each view that is not one of waiting.
type pickerShell struct {
	screen
	models chan *Picker
	views  chan PickerView
	forms  chan formWindow
	raised int
}

// formWindow is closed with the window.
type formWindow chan struct{}

func (formWindow) Draw(Form) {}
func (formWindow) Raise()    {}
func (w formWindow) Close()  { close(w) }

func (s *pickerShell) FormWindow(*Filling) Window[Form] {
	w := make(formWindow)
	s.forms <- w
	return w
}

func (s *pickerShell) Raise() { s.raised++ }

func (s *pickerShell) PickerWindow(p *Picker) Window[PickerView] {
	s.models <- p
	return s
}

func (s *pickerShell) Draw(view PickerView) {
	if view.Notice.Text != "Opening…" {
		s.views <- view
	}
}

func (*pickerShell) Close() {}

func receive[T any](t *testing.T, from <-chan T) (got T) {
	t.Helper()
	select {
	case got = <-from:
	case <-time.After(10 * time.Second):
		t.Fatal("nothing came")
	}
	return got
}

func TestAFolderIsPicked(t *testing.T) {
	dir := t.TempDir()
	odd := filepath.Join(dir, "b\u202egpj")
	for _, path := range []string{odd, filepath.Join(dir, "Céline"), filepath.Join(dir, "a"), filepath.Join(dir, ".ssh")} {
		require.NoError(t, os.Mkdir(path, 0o700))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	shell, picked := &pickerShell{models: make(chan *Picker, 1), views: make(chan PickerView, 9)}, make(chan string)
	go func() {
		path, _ := New(shell, nil).pickFolder(t.Context(), "Choose")
		picked <- path
	}()
	p := receive(t, shell.models)
	receive(t, shell.views)

	p.Go(dir)
	require.Equal(t, []Place{{"a", filepath.Join(dir, "a")}, {"b<U+202E>gpj", odd}, {"Céline", filepath.Join(dir, "Céline")}}, receive(t, shell.views).Inside)
	for _, wrong := range []string{"file", "missing"} {
		p.Choose(wrong)
		view := receive(t, shell.views)
		require.True(t, view.Notice.Failed)
		require.Contains(t, view.Notice.Text, "“"+wrong+"” cannot be opened")
		require.Equal(t, dir, view.Folder.Path)
	}
	p.Open(filepath.Join(dir, "a"))
	receive(t, shell.views)
	p.Up()
	require.Equal(t, dir, receive(t, shell.views).Folder.Path)
	p.Open(odd)
	p.Choose(receive(t, shell.views).Folder.Label)
	require.Equal(t, odd, receive(t, picked))
}

func TestAWindowHasOnePickerWhichClosesWithIt(t *testing.T) {
	shell := &pickerShell{models: make(chan *Picker, 2), views: make(chan PickerView, 9), forms: make(chan formWindow)}
	setup := &Setup{tray: New(shell, nil), ctx: t.Context()}
	setup.ChooseFolder(nil)
	receive(t, shell.models).Closed()
	setup.ChooseFolder(nil)
	p := receive(t, shell.models)
	setup.ChooseFolder(nil)
	require.Empty(t, shell.models)
	require.Equal(t, 1, shell.raised)

	p.NewFolder()
	first := receive(t, shell.forms)
	p.NewFolder()
	second := receive(t, shell.forms)
	receive(t, first)

	setup.Closed()
	receive(t, p.ctx.Done())
	receive(t, second)
}

func TestAnAddressIsTakenAsItIsPasted(t *testing.T) {
	at, want := Place{Label: "home", Path: xdg.Home}, filepath.Join(xdg.Home, "Zoë's files")
	for _, address := range []string{
		want, " \"" + want + "\"\r\n", "\ufeff" + want + string(filepath.Separator), "~/Zoë's files", "Zoë's files",
		"file:///" + strings.TrimPrefix(filepath.ToSlash(xdg.Home), "/") + "/Zo%C3%AB's%20files",
	} {
		require.Equal(t, want, addressed(address)(at), "%q", address)
	}
}

func TestANewFolderStaysInsideThisOne(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"", "..", "../out", "a/b"} {
		_, err := makeFolder(dir, name)
		require.ErrorContains(t, err, "without slashes", name)
	}
	for range 2 {
		made, err := makeFolder(dir, "Taxes")
		require.NoError(t, err)
		require.Equal(t, filepath.Join(dir, "Taxes"), made)
		require.DirExists(t, made)
	}
}

package remember

import (
	"errors"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABlobIsReplacedWholeOrNotAtAll(t *testing.T) {
	dir, full := t.TempDir(), errors.New("full")
	path := New(dir, nil, nil).path("shop")
	write := func(text string) (*draft, error) {
		d, err := newDraft(dir, 4, full)
		require.NoError(t, err)
		_, err = io.WriteString(d, text)
		return d, err
	}
	d, err := write("good")
	require.NoError(t, err)
	require.NoError(t, d.publish(path))
	d.discard()
	d, err = write("large")
	require.ErrorIs(t, err, full)
	require.NoError(t, d.file.Close())

	New(dir, nil, nil) // The daemon died, and starts again.
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 1)
	file, err := openBlob(path)
	require.NoError(t, err)
	content, err := io.ReadAll(file)
	require.NoError(t, errors.Join(err, file.Close()))
	require.Equal(t, "good", string(content))

	require.NoError(t, os.WriteFile(path, []byte("belljar browser data 2\nlater"), 0o600))
	_, err = openBlob(path)
	require.ErrorContains(t, err, "newer version")
}

// Package apttest makes signed Debian archives for tests.
package apttest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/stretchr/testify/require"
	"pault.ag/go/debian/deb"
)

// Archive is an archive's files, by path, and the key that signs it.
type Archive struct {
	Files fstest.MapFS
	key   *openpgp.Entity
}

// A guest's clock may be a little behind.
var signing = &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, Time: func() time.Time { return time.Now().Add(-time.Hour) }}

// New returns an empty archive with a key of its own.
func New(t testing.TB) *Archive {
	key, err := openpgp.NewEntity("Test archive", "", "", signing)
	require.NoError(t, err)
	return &Archive{Files: fstest.MapFS{}, key: key}
}

// Keyring holds the public key.
func (a *Archive) Keyring(t testing.TB) []byte {
	var keyring bytes.Buffer
	require.NoError(t, a.key.Serialize(&keyring))
	return keyring.Bytes()
}

// Publish makes a suite with the component main. fields go into its InRelease.
func (a *Archive) Publish(t testing.TB, suite, arch, fields string, packages ...[]byte) {
	var index, signed bytes.Buffer
	for _, data := range packages {
		p, err := deb.Load(bytes.NewReader(data), "")
		require.NoError(t, err)
		name := fmt.Sprintf("pool/%s_%.4x.deb", p.Control.Package, sha256.Sum256(data))
		a.Files[name] = &fstest.MapFile{Data: data}
		delete(p.Control.Values, "Description")
		for _, field := range p.Control.Order {
			if value := p.Control.Values[field]; value != "" {
				fmt.Fprintf(&index, "%s: %s\n", field, value)
			}
		}
		fmt.Fprintf(&index, "Filename: %s\nSize: %d\nSHA256: %x\n\n", name, len(data), sha256.Sum256(data))
	}
	list, packed := "main/binary-"+arch+"/Packages", compress(t, index.Bytes())
	text, err := clearsign.Encode(&signed, a.key.PrivateKey, signing)
	require.NoError(t, err)
	_, err = fmt.Fprintf(text, "Codename: %s\nDate: %s\nArchitectures: %s\nComponents: main\n%sSHA256:\n %x %d %s\n %x %d %[7]s.gz\n",
		suite, signing.Now().UTC().Format(time.RFC1123), arch, fields, sha256.Sum256(index.Bytes()), index.Len(), list, sha256.Sum256(packed), len(packed))
	require.NoError(t, err)
	require.NoError(t, text.Close())
	a.Files["dists/"+suite+"/"+list+".gz"] = &fstest.MapFile{Data: packed}
	a.Files["dists/"+suite+"/InRelease"] = &fstest.MapFile{Data: append(signed.Bytes(), '\n')}
}

// Deb makes a package. fields go into its control file.
func Deb(t testing.TB, name, version, fields string, files map[string][]byte) []byte {
	control := fmt.Appendf(nil, "Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: Nobody\n%sDescription: For a test\n", name, version, fields)
	out := bytes.NewBufferString("!<arch>\n")
	add := func(name string, data []byte) {
		fmt.Fprintf(out, "%-16s%-12d%-6d%-6d%-8d%-10d`\n%s%s", name, 0, 0, 0, 100644, len(data), data, "\n"[:len(data)%2])
	}
	add("debian-binary", []byte("2.0\n"))
	add("control.tar.gz", pack(t, map[string][]byte{"control": control}))
	add("data.tar.gz", pack(t, files))
	return out.Bytes()
}

func pack(t testing.TB, files map[string][]byte) []byte {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: "./" + name, Mode: 0o755, Size: int64(len(files[name]))}))
		_, err := archive.Write(files[name])
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return compress(t, packed.Bytes())
}

func compress(t testing.TB, data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.Bytes()
}

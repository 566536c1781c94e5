package registry_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/gate"
	"belljar/app/registry"
	"belljar/app/registry/registrytest"
	"belljar/app/settings"
)

// read fetches the manifest, and the blob that is its config.
func read(t *testing.T, reference string, g *gate.Gate, credentials *client.Credentials) error {
	ref, err := registry.Parse(reference)
	require.NoError(t, err)
	repo, err := registry.Open(t.Context(), ref, registry.Options{Gate: g, Config: new(settings.Config), Credentials: credentials})
	if err != nil {
		return err
	}
	defer repo.Close()
	manifest, err := repo.Manifest(t.Context())
	if err == nil {
		_, err = repo.ReadBlob(t.Context(), manifest.Config)
	}
	return err
}

func withImage(t *testing.T) (r *registrytest.Registry, reference string) {
	r = registrytest.New(t)
	return r, r.Tag("v1", v1.Manifest{Config: r.Blob("text/plain", []byte("content"), nil)})
}

func TestAReferenceIsReadAsPasted(t *testing.T) {
	for _, text := range []string{"r.test/vms/mac:Beta", "\ufeffr.test/vms/mac:Beta\r\n", "HTTPS://R.test/VMs/Mac:Beta/", " oci://r.test/vms/mac:Beta"} {
		ref, err := registry.Parse(text)
		require.NoError(t, err, text)
		require.Equal(t, "r.test/vms/mac:Beta", ref.Name())
	}
	for _, text := range []string{"", "a b", "r.test/x@sha256:12", "https://me:hunter2@r.test/mac"} {
		_, err := registry.Parse(text)
		require.True(t, fault.Is(err, fault.Invalid), text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAManifestIsHeldToItsDigest(t *testing.T) {
	r, reference := withImage(t)
	g := registrytest.NewNetwork(r.Host).Gate()
	require.NoError(t, read(t, reference, g, nil))
	require.True(t, fault.Is(read(t, reference+"x", g, nil), fault.NotFound))

	r.Meddle(func(w http.ResponseWriter, _ *http.Request, _ []byte) bool { _, _ = w.Write([]byte("{}")); return true })
	err := read(t, r.Host+"/vms/mac@"+registrytest.Digest([]byte("other")).String(), g, nil)
	require.ErrorContains(t, err, "does not match the digest")
}

func TestCredentialsComeFromTheRequestTheEnvironmentOrDocker(t *testing.T) {
	r, reference := withImage(t)
	g := registrytest.NewNetwork(r.Host).Gate()
	r.Meddle(func(w http.ResponseWriter, req *http.Request, _ []byte) bool {
		user, password, _ := req.BasicAuth()
		switch {
		case req.URL.Path == "/token" && user+password == "mehunter2":
			_, _ = w.Write([]byte(`{"token":"pass"}`))
		case req.Header.Get("Authorization") != "Bearer pass":
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
			http.Error(w, "no such password: "+password, http.StatusUnauthorized)
		default:
			return false
		}
		return true
	})
	require.NoError(t, read(t, reference, g, &client.Credentials{Username: "me", Password: "hunter2"}))
	err := read(t, reference, g, &client.Credentials{Username: "me", Password: "hunter3"})
	require.True(t, fault.Is(err, fault.Forbidden), err)
	require.NotContains(t, err.Error(), "hunter")
	require.Equal(t, "Check the image's name, and the user name and password that you gave.", fault.From(err).Hint)

	t.Setenv("BELLJAR_REGISTRY_USERNAME", "me")
	t.Setenv("BELLJAR_REGISTRY_PASSWORD", "hunter2")
	t.Setenv("BELLJAR_REGISTRY", "http://"+r.Host+"/")
	require.NoError(t, read(t, reference, g, nil))
	t.Setenv("BELLJAR_REGISTRY", "other.test")
	require.Contains(t, fault.From(read(t, reference, g, nil)).Hint, "BELLJAR_REGISTRY="+r.Host, "they are for another registry")

	config := fmt.Appendf(nil, `{"auths":{%q:{"auth":%q}}}`, r.Host, base64.StdEncoding.EncodeToString([]byte("me:hunter2")))
	require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), config, 0o600))
	require.NoError(t, read(t, reference, g, nil))

	if runtime.GOOS == "windows" {
		return // The helpers below are shell scripts.
	}
	dir, stderr := os.Getenv("DOCKER_CONFIG"), os.Stderr
	t.Setenv("PATH", dir)
	os.Stderr, err = os.Create(filepath.Join(dir, "log"))
	defer func() { _ = os.Stderr.Close(); os.Stderr = stderr }()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"credsStore":"test"}`), 0o600))
	helper := filepath.Join(dir, "docker-credential-test")
	require.NoError(t, os.WriteFile(helper, []byte("#!/bin/sh\necho hunter2 >&2\n"+`echo '{"Username":"me","Secret":"hunter2"}'`), 0o700))
	require.NoError(t, read(t, reference, g, nil))
	logged, err := os.ReadFile(os.Stderr.Name())
	require.NoError(t, err)
	require.Empty(t, logged)
	require.NoError(t, os.Remove(helper))
	require.Contains(t, fault.From(read(t, reference, g, nil)).Hint, "credential helper")
	r.Meddle(nil)
	require.NoError(t, read(t, reference, g, nil), "a public image needs no helper")
}

func TestARateLimitIsNamed(t *testing.T) {
	r, reference := withImage(t)
	r.Meddle(func(w http.ResponseWriter, req *http.Request, _ []byte) bool {
		if req.URL.Path != "/v2/" {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return true
	})
	err := fault.From(read(t, reference, registrytest.NewNetwork(r.Host).Gate(), nil))
	require.Equal(t, "The registry "+r.Host+" has had too many requests from you.", err.Detail)
}

func TestRedirectsAndRealmsPassTheAddressCheck(t *testing.T) {
	r, reference := withImage(t)
	network := registrytest.NewNetwork(r.Host)
	network.Names = map[string]string{"lan.test": "10.0.0.7", "here.test": "127.0.0.1", "mapped.test": "::ffff:192.168.0.7", "cdn.test": "93.184.216.34"}
	ways := map[string]func(target string) registrytest.Meddler{
		"redirect": func(target string) registrytest.Meddler {
			return func(w http.ResponseWriter, req *http.Request, _ []byte) bool {
				blob := strings.Contains(req.URL.Path, "/blobs/")
				if blob {
					http.Redirect(w, req, target+"?signature=hunter2", http.StatusTemporaryRedirect)
				}
				return blob
			}
		},
		"realm": func(target string) registrytest.Meddler {
			return func(w http.ResponseWriter, _ *http.Request, _ []byte) bool {
				w.Header().Set("WWW-Authenticate", `Bearer realm="`+target+`"`)
				w.WriteHeader(http.StatusUnauthorized)
				return true
			}
		},
	}
	for way, meddler := range ways {
		for _, target := range []string{
			"https://lan.test/", "https://here.test/", "https://mapped.test/", "https://10.0.0.7/", "https://0xa.7/", "https://[fe80::1]/",
			"https://localhost:9/", "http://127.0.0.1:9/", "http://cdn.test/",
		} {
			r.Meddle(meddler(target))
			require.Error(t, read(t, reference, network.Gate(), nil), "%s to %s", way, target)
			require.Empty(t, network.Dialled(), "%s to %s", way, target)
		}
		r.Meddle(meddler("https://cdn.test/"))
		require.NotContains(t, read(t, reference, network.Gate(), nil).Error(), "hunter2")
		require.Contains(t, network.Dialled(), "93.184.216.34:443", "a public server may be reached, at the address that was checked")
	}
}

func TestTheDaemonsOwnPortIsNoRegistry(t *testing.T) {
	r, reference := withImage(t)
	err := read(t, reference, registrytest.NewNetwork(r.Host).Gate(int(netip.MustParseAddrPort(r.Host).Port())), nil)
	require.ErrorContains(t, err, "Belljar's own port")
	require.Empty(t, r.Requests())
}

func TestANamedRegistryOnAPrivateNetworkNeedsHTTPS(t *testing.T) {
	registrytest.New(t)
	network := registrytest.NewNetwork()
	require.Error(t, read(t, "10.0.0.7/vms/mac", network.Gate(), nil))
	require.Equal(t, []string{"10.0.0.7:443"}, network.Dialled())
}

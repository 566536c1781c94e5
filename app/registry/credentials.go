package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"belljar/app/client"
	"belljar/app/fault"
)

// The variables that give credentials, which go to the one registry that is named.
const (
	hostVariable     = "BELLJAR_REGISTRY"
	usernameVariable = "BELLJAR_REGISTRY_USERNAME"
	passwordVariable = "BELLJAR_REGISTRY_PASSWORD"
)

// FromEnvironment returns the credentials that this process's variables give
// for the registry of ref, or nil.
func FromEnvironment(ref name.Reference) *client.Credentials {
	named, err := name.NewRegistry(strings.ToLower(bare(os.Getenv(hostVariable))), name.StrictValidation)
	if err != nil || named.RegistryStr() != ref.Context().RegistryStr() {
		return nil
	}
	return &client.Credentials{Username: os.Getenv(usernameVariable), Password: os.Getenv(passwordVariable)}
}

// credentials goes on without any if Docker's cannot be read, as a public image needs none.
func (r *Repository) credentials(ctx context.Context, given *client.Credentials) authn.Authenticator {
	if given = cmp.Or(given, FromEnvironment(r.ref)); given != nil {
		r.signInHint = "Check the image's name, and the user name and password that you gave."
		return &authn.Basic{Username: given.Username, Password: given.Password}
	}
	ctx, cancel := context.WithTimeout(ctx, r.stall())
	defer cancel()
	auth, err := fromDocker(ctx, r.ref.Context())
	if err != nil { // It is dropped, as it may quote a password.
		r.signInHint = "Docker's credentials could not be read. Mend its config.json or its credential helper, or give a user name and a password."
		return authn.Anonymous
	}
	r.signInHint = fmt.Sprintf("Check the name, and sign in with `docker login`, with --username, or with %s=%s, %s and %s.",
		hostVariable, r.ref.Context().RegistryStr(), usernameVariable, passwordVariable)
	return auth
}

// forbidden is the error for a registry that does not let the owner read or write.
func (r *Repository) forbidden(verb string) error {
	return fault.New(fault.Forbidden, "The registry does not let you %s %s.", verb, r.ref.Context()).WithHint("%s", r.signInHint)
}

// fromDocker runs a helper itself. The keychain would pass its messages on to the
// log, and could neither stop it nor serve another pull meanwhile.
func fromDocker(ctx context.Context, repo name.Repository) (authn.Authenticator, error) {
	server := repo.RegistryStr()
	if server == name.DefaultRegistry {
		server = authn.DefaultAuthKey
	}
	helper := helperFor(server)
	if helper == "" {
		return authn.Resolve(ctx, authn.DefaultKeychain, repo)
	}
	cmd := exec.CommandContext(ctx, "docker-credential-"+helper, "get")
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(server), time.Second
	out, err := cmd.Output()
	if err != nil && bytes.Contains(out, []byte("credentials not found")) {
		return authn.Anonymous, nil
	}
	var answer struct{ Username, Secret string }
	if err = cmp.Or(err, json.Unmarshal(out, &answer)); answer.Username == "<token>" {
		return authn.FromConfig(authn.AuthConfig{IdentityToken: answer.Secret}), err
	}
	return authn.FromConfig(authn.AuthConfig{Username: answer.Username, Password: answer.Secret}), err
}

// helperFor leaves it to the keychain to report a file that cannot be read.
func helperFor(server string) string {
	home, _ := os.UserHomeDir()
	data, _ := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker")), "config.json"))
	var config struct {
		CredsStore  string
		CredHelpers map[string]string
	}
	_ = json.Unmarshal(data, &config)
	if helper, ok := config.CredHelpers[server]; ok {
		return helper
	}
	return config.CredsStore
}

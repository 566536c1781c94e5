// Package registry reads images from an OCI registry. Every request passes the
// gate's address check, and all content is held to its digest.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"belljar/app/client"
	"belljar/app/download"
	"belljar/app/fault"
	"belljar/app/gate"
	"belljar/app/settings"
)

// The variables that give credentials, which go to the one registry that is named.
const (
	hostVariable     = "BELLJAR_REGISTRY"
	usernameVariable = "BELLJAR_REGISTRY_USERNAME"
	passwordVariable = "BELLJAR_REGISTRY_PASSWORD"
)

// Parse reads a reference as a person may have pasted it. It looks nothing up.
func Parse(text string) (name.Reference, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	for _, scheme := range []string{"https://", "http://", "oci://", "docker://"} {
		if len(text) > len(scheme) && strings.EqualFold(text[:len(scheme)], scheme) {
			text = strings.TrimRight(text[len(scheme):], "/")
		}
	}
	// Only a tag has case.
	start := strings.LastIndex(text, "/") + 1
	end := start + strings.IndexAny(text[start:]+":", ":@")
	ref, err := name.ParseReference(strings.ToLower(text[:end]) + text[end:])
	if err != nil {
		// The text is not quoted, as it may be a URL with a password.
		return nil, fault.New(fault.Invalid, "That is not the reference of an image.").
			WithHint("Write it as registry/name:tag or registry/name@sha256:digest, with no user name or password.")
	}
	return ref, nil
}

// Options are what a Repository works with.
type Options struct {
	Gate   *gate.Gate
	Config *settings.Config
	// Credentials, if nil, come from the environment, or else from Docker's
	// configuration and its helpers.
	Credentials *client.Credentials
}

// Repository is one repository that the owner has named, ready to be read.
type Repository struct {
	ref    name.Reference
	config *settings.Config
	way    *gate.Downloads
	client *http.Client
}

// Open signs in to the repository of ref.
func Open(ctx context.Context, ref name.Reference, o Options) (*Repository, error) {
	repo := ref.Context()
	auth, err := credentials(ctx, repo, cmp.Or(o.Credentials, FromEnvironment(ref)))
	if err != nil {
		return nil, err
	}
	r := &Repository{ref: ref, config: o.Config, way: o.Gate.Downloads(repo.RegistryStr())}
	bounded, cancel := context.WithTimeout(ctx, r.stall())
	defer cancel()
	signedIn, err := transport.NewWithContext(bounded, repo.Registry, auth, r.way, []string{repo.Scope(transport.PullScope)})
	if err != nil {
		r.Close()
		return nil, r.failure(ctx, err)
	}
	r.client = &http.Client{Transport: plainErrors{signedIn, r}}
	return r, nil
}

// Close drops the connections.
func (r *Repository) Close() { r.way.Close() }

// FromEnvironment returns the credentials that this process's variables give
// for the registry of ref, or nil.
func FromEnvironment(ref name.Reference) *client.Credentials {
	named, err := name.NewRegistry(strings.ToLower(strings.TrimSpace(os.Getenv(hostVariable))), name.StrictValidation)
	if err != nil || named.RegistryStr() != ref.Context().RegistryStr() {
		return nil
	}
	return &client.Credentials{Username: os.Getenv(usernameVariable), Password: os.Getenv(passwordVariable)}
}

func credentials(ctx context.Context, repo name.Repository, given *client.Credentials) (authn.Authenticator, error) {
	if given != nil {
		return &authn.Basic{Username: given.Username, Password: given.Password}, nil
	}
	auth, err := authn.Resolve(ctx, authn.DefaultKeychain, repo)
	if err != nil {
		// The cause is dropped, as it may quote the file.
		return nil, fault.New(fault.Unavailable, "Docker's credentials for %s could not be read.", repo.RegistryStr()).
			WithHint("Mend Docker's config.json or its credential helper, or give a user name and a password.")
	}
	return auth, nil
}

func (r *Repository) stall() time.Duration {
	return time.Duration(settings.DownloadStallS.In(r.config)) * time.Second
}

// url is right whatever the scheme: the transport puts in the one that answered.
func (r *Repository) url(kind, id string) string {
	repo := r.ref.Context()
	return fmt.Sprintf("https://%s/v2/%s/%s/%s", repo.RegistryStr(), repo.RepositoryStr(), kind, id)
}

func (r *Repository) failure(ctx context.Context, err error) error {
	return download.Failure(ctx, r.url("", ""), r.explain(err))
}

// explain leaves out what a server said, which could echo a credential.
func (r *Repository) explain(err error) error {
	answer, ok := errors.AsType[*transport.Error](err)
	if !ok {
		return err
	}
	return r.refusal(answer.StatusCode)
}

func (r *Repository) refusal(status int) error {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fault.New(fault.Forbidden, "The registry does not let you read %s.", r.ref.Context()).
			WithHint("Check the name. For a private image, give a user name and a password, or sign in with `docker login`.")
	case http.StatusNotFound:
		return fault.New(fault.NotFound, "The registry has no image %s.", r.ref).WithHint("Check its name and tag.")
	}
	return fmt.Errorf("the registry answered with status %d", status)
}

// plainErrors explains a failure to renew the token.
type plainErrors struct {
	next http.RoundTripper
	repo *Repository
}

func (p plainErrors) RoundTrip(req *http.Request) (*http.Response, error) {
	res, err := p.next.RoundTrip(req)
	return res, p.repo.explain(err)
}

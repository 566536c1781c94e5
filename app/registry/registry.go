// Package registry reads images from an OCI registry. Every request passes the
// gate's address check, and all content is held to its digest.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"belljar/app/client"
	"belljar/app/download"
	"belljar/app/fault"
	"belljar/app/gate"
	"belljar/app/settings"
)

// bare drops what surrounds a pasted name.
func bare(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	for _, scheme := range []string{"https://", "http://", "oci://", "docker://"} {
		if len(text) > len(scheme) && strings.EqualFold(text[:len(scheme)], scheme) {
			text = strings.TrimRight(text[len(scheme):], "/")
		}
	}
	return text
}

// Parse reads a reference as a person may have pasted it. It looks nothing up.
func Parse(text string) (name.Reference, error) {
	text = bare(text)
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
	// signInHint is what to do if the registry refuses the credentials that were chosen.
	signInHint string
}

// Open signs in to the repository of ref.
func Open(ctx context.Context, ref name.Reference, o Options) (*Repository, error) {
	repo := ref.Context()
	r := &Repository{ref: ref, config: o.Config, way: o.Gate.Downloads(repo.RegistryStr())}
	auth := r.credentials(ctx, o.Credentials)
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
		return r.forbidden("read")
	case http.StatusTooManyRequests:
		return fault.New(fault.Unavailable, "The registry %s has had too many requests from you.", r.ref.Context().RegistryStr()).
			WithHint("Try again later, or sign in: most registries then allow more.")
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

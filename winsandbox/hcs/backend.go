// Package hcs runs machines on Hyper-V through the Host Compute Service, as WSL
// does. It reaches Windows only through Host, so all else runs anywhere.
package hcs

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"belljar/hypervisor"
	"belljar/hypervisor/winhost"
)

// Accelerator is the one way in which this back end runs a machine.
const Accelerator = "hyperv"

// Backend is the "hcs" runtime.
type Backend struct {
	host Host
	arch string
	// granting is held to change a file's ACL, which is read and written back.
	granting sync.Mutex
}

var _ hypervisor.Backend = (*Backend)(nil)

// New returns the back end for a host of the given GOARCH.
func New(host Host, arch string) *Backend { return &Backend{host: host, arch: arch} }

// Name returns "hcs".
func (*Backend) Name() string { return "hcs" }

// Probe asks the service for what only a permitted user is told.
func (b *Backend) Probe(ctx context.Context) hypervisor.Status {
	status := hypervisor.Status{Guests: []hypervisor.OS{hypervisor.Linux, hypervisor.Windows}}
	var err error
	if status.Version, err = b.schema(); err == nil {
		_, err = b.systems(ctx, "belljar-probe")
	}
	if err == nil && !b.host.HypervisorRuns() {
		err = ErrNoHypervisor
	}
	if err == nil {
		status.Accelerators = []hypervisor.Accelerator{{Name: Accelerator, HardwareIsolated: true}}
	} else {
		status.Detail, status.Hint = b.diagnose(err)
		status.Cause, status.Refused = err, is(err, ErrNotPermitted, ErrAccessDenied)
	}
	return status
}

func (b *Backend) diagnose(err error) (detail, hint string) {
	if obstacle := b.host.Facts().Diagnose(winhost.VMPlatform); obstacle != nil {
		return obstacle.Detail, obstacle.Hint
	}
	if is(err, ErrNotPermitted, ErrAccessDenied) {
		return "Windows refuses you Hyper-V although it is set up, as Windows Home or a policy may.", winhost.UseQEMU
	}
	failure := meaning(err)
	return failure.Detail, failure.Hint
}

type version struct{ Major, Minor int }

// schema names the newest version of the schema, if that is new enough.
func (b *Backend) schema() (string, error) {
	document, err := b.host.GetServiceProperties(`{"PropertyTypes":["Basic"]}`)
	if err != nil {
		return "", failed("asking for the service's versions", err, document)
	}
	var service struct {
		Properties []struct{ SupportedSchemaVersions []version }
	}
	if err := json.Unmarshal([]byte(document), &service); err != nil {
		return "", err
	}
	minors := []int{0}
	for _, property := range service.Properties {
		for _, v := range property.SupportedSchemaVersions {
			if v.Major == schemaMajor {
				minors = append(minors, v.Minor)
			}
		}
	}
	name := fmt.Sprintf("HCS schema %d.%d", schemaMajor, slices.Max(minors))
	if slices.Max(minors) < schemaMinor {
		return name, failed(name, ErrInvalidDocument, "")
	}
	return name, nil
}

// identify returns the user's SID, and the Owner of that user's machines in a
// folder. The service lists every user's machines together.
func (b *Backend) identify(folder string) (user, owner string, err error) {
	user, err = b.host.User()
	sum := sha256.Sum256([]byte(user + "\x00" + strings.ToLower(folder)))
	return user, fmt.Sprintf("belljar-%x", sum[:12]), err
}

// systems lists the IDs of an owner's machines.
func (b *Backend) systems(ctx context.Context, owner string) (ids []string, err error) {
	query := fmt.Sprintf(`{"Owners":[%q]}`, owner)
	document, err := perform(ctx, b.host, "listing machines", func(op Operation) error { return b.host.EnumerateComputeSystems(query, op) })
	if err != nil || document == "" {
		return nil, err
	}
	var systems []struct{ ID, Owner string }
	if err := json.Unmarshal([]byte(document), &systems); err != nil {
		return nil, err
	}
	for _, system := range systems {
		if system.Owner == owner { // The others may be WSL's.
			ids = append(ids, system.ID)
		}
	}
	return ids, nil
}

package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"belljar/app/client"
)

func TestTheDoctorListsARuntimesChecks(t *testing.T) {
	rows := checkRows(client.Runtime{Name: "vz", Hint: "Update it."}, []client.Check{
		{Runtime: "vz", Name: "macOS version", Detail: "Too old.", Hint: "Update it."},
		{Runtime: "vz", Name: "free space", OK: true, Detail: "9 GB are free.", Hint: "macOS takes more."},
		{Runtime: "qemu", Name: "another's"},
	})
	assert.Equal(t, [][]string{{"", "Failed, macOS version: Too old."}, {"", "Passed, free space: 9 GB are free."}, {"", "Hint: macOS takes more."}}, rows)
}

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWindowsGetsTheProgramsOfMakeWindows(t *testing.T) {
	makefile, err := os.ReadFile("../../../Makefile")
	require.NoError(t, err)
	var built, ran []string
	for _, s := range plan("windows", "amd64", true) {
		switch name := filepath.Base(s.argv[0]); name {
		case "npm":
		case "go":
			require.Contains(t, string(makefile), " "+s.argv[len(s.argv)-1]+"\n")
			built = append(built, filepath.Base(s.argv[slices.Index(s.argv, "-o")+1]))
		default:
			require.Contains(t, built, name)
			ran = append(ran, strings.Join(s.argv[1:], " "))
		}
	}
	require.ElementsMatch(t, []string{"belljar.exe", "belljar-task.exe", "belljar-tray.exe", "belljar-guest-linux-amd64", "belljar-guest-windows-amd64.exe"}, built)
	require.Equal(t, []string{"setup", "image build", "", "up --name desktop --reuse --view"}, ran)
}

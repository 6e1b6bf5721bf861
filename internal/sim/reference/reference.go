// Package reference gives tests the recorded replies of real services. The recordings belong to
// other projects, so they live beside the repository, in ../shared/reference, and not in it.
package reference

import (
	"os"
	"path/filepath"
	"testing"
)

// Read returns a recording, such as "gce/mig-unstable.json". It skips the test if the folder is absent.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	folder := filepath.Join(moduleRoot(t), "..", "shared", "reference")
	if _, err := os.Stat(folder); err != nil {
		t.Skip("needs the recordings in ../shared/reference")
	}
	recording, err := os.ReadFile(filepath.Join(folder, name))
	if err != nil {
		t.Fatal(err)
	}
	return recording
}

func moduleRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test is not running inside the module")
	return ""
}

// Package e2e runs the real binaries against Redis and the simulators. Each scenario is a transcript
// in testdata; commands_test.go lists the words that a transcript may use.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	_ "example.com/belay/internal/demo" // so that a change to the programs voids go test's cached result
	"example.com/belay/internal/sim/world"
	"example.com/belay/internal/store/storetest"
)

// pace is the simulated cloud's time for each VM and each operation.
const pace = 200 * time.Millisecond

var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "belay-e2e-"); err == nil {
		defer os.RemoveAll(binaries)
		err = build()
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// build compiles the programs, with the race detector if the tests have it.
func build() error {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	for name, source := range map[string]string{"belay": "belay", "belay-bot": "bot", "belay-worker": "worker"} {
		output, err := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", filepath.Join(binaries, name), "../cmd/"+source).CombinedOutput()
		if err != nil {
			return fmt.Errorf("building %s: %w\n%s", name, err, output)
		}
	}
	return nil
}

func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	run := func(name, path string, bySocket bool) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScenario(t)
			if s.bySocket = bySocket; bySocket {
				if err := s.UseSocketMode(); err != nil {
					t.Fatal(err)
				}
			}
			testscript.Run(t, testscript.Params{
				Files: []string{path}, Cmds: s.commands(), RequireExplicitExec: true,
				Condition: func(string) (bool, error) { return storetest.Installed(), nil }, // the only one is [redis-server]
				Setup: func(env *testscript.Env) error {
					env.Setenv("PATH", binaries)
					env.Setenv("BELAY_CONFIG", s.ConfigPath)
					env.Setenv("WORLD", filepath.Dir(s.ConfigPath))
					return nil
				},
			})
		})
	}
	for _, path := range paths {
		name := filepath.Base(path)
		if !strings.HasPrefix(name, "socket_") {
			run(name, path, false)
		}
		if strings.HasPrefix(name, "socket_") || slices.Contains(onBothTransports, name) {
			run(name+" by socket", path, true)
		}
	}
}

var onBothTransports = []string{"main_job.txt", "approvals.txt"}

func newScenario(t *testing.T) *scenario {
	t.Helper()
	s := &scenario{t: t, redis: storetest.Start(t), programs: map[string]*program{}, read: map[string]bool{}}
	var err error
	if s.World, err = world.Start(world.Options{Dir: t.TempDir(), RedisAddr: s.redis.Addr, Pace: pace}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

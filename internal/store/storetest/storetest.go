// Package storetest gives each test a Redis of its own: redis-server if it is on PATH, else the embedded store.
package storetest

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"example.com/belay/internal/secret"
	"example.com/belay/internal/store"
)

// Key seals the records of every test.
const Key = "a-key-for-tests-and-nothing-else-0123456789"

// A Server is a Redis on loopback that stops with the test.
type Server struct {
	Addr string
	// Process is nil for the embedded store.
	Process *os.Process
	// Stop ends the server at once.
	Stop func()
}

// Start starts the best Redis that the machine has.
func Start(t testing.TB) *Server {
	t.Helper()
	if Installed() {
		return StartReal(t)
	}
	embedded := miniredis.RunT(t)
	embedded.ClockTTL(true)
	return &Server{Addr: embedded.Addr(), Stop: embedded.Close}
}

// Installed reports whether redis-server is on PATH.
func Installed() bool {
	_, err := exec.LookPath("redis-server")
	return err == nil
}

// StartReal starts redis-server with extra arguments, or skips the test if it is not installed.
func StartReal(t testing.TB, args ...string) *Server {
	t.Helper()
	if !Installed() {
		t.Skip("needs redis-server on PATH")
	}
	// Another process may take the port between our finding it free and Redis binding it.
	for range 5 {
		if server := launch(t, args); server != nil {
			return server
		}
	}
	t.Fatal("redis-server did not start")
	return nil
}

func launch(t testing.TB, args []string) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr := listener.Addr().String()
	_ = listener.Close()
	_, port, _ := net.SplitHostPort(addr)

	cmd := exec.Command("redis-server", append([]string{"--bind", "127.0.0.1", "--port", port, "--save", ""}, args...)...)
	cmd.Dir = t.TempDir()
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop := func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(stop)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(strings.ToLower(lines.Text()), "ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return &Server{Addr: addr, Process: cmd.Process, Stop: stop}
		}
	}
	return nil
}

// Config points a store at the server.
func (s *Server) Config() store.Config { return store.Config{URL: store.URL("redis://" + s.Addr)} }

// Open connects a store, as one more process would.
func (s *Server) Open(t testing.TB) *store.Store {
	t.Helper()
	return Open(t, s.Config(), Key)
}

// Open connects a store with any config and keys, and closes it with the test.
func Open(t testing.TB, config store.Config, keys ...string) *store.Store {
	t.Helper()
	var refs []secret.Ref
	for _, key := range keys {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, []byte(key), 0o600); err != nil {
			t.Fatal(err)
		}
		refs = append(refs, secret.Ref("file:"+path))
	}
	ring, err := store.NewKeyring(refs...)
	if err != nil {
		t.Fatal(err)
	}
	opened, err := store.Open(config, ring)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

// LapseLeases does to every lease what time does to those of a dead process.
func LapseLeases(t testing.TB, s *store.Store) {
	t.Helper()
	leases, err := s.Redis.Keys(t.Context(), store.Key("lease", "*")).Result()
	if err == nil && len(leases) > 0 {
		err = s.Redis.Del(t.Context(), leases...).Err()
	}
	if err != nil {
		t.Fatal(err)
	}
}

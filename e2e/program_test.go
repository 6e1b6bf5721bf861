package e2e

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// A program is a running binary, and what it has printed.
type program struct {
	cmd *exec.Cmd

	mu      sync.Mutex
	output  strings.Builder
	printed chan struct{} // closed and replaced at each write
}

// startProgram runs a binary until the test ends. Its output is shown if the test fails.
func startProgram(t *testing.T, name string, args ...string) *program {
	t.Helper()
	p := &program{cmd: exec.Command(filepath.Join(binaries, name), args...), printed: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
		if strings.Contains(p.String(), "DATA RACE") {
			t.Errorf("%s has a data race", name)
		}
		if t.Failed() {
			t.Logf("%s printed:\n%s", name, p)
		}
	})
	return p
}

func (p *program) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.printed)
	p.printed = make(chan struct{})
	return p.output.Write(text)
}

func (p *program) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// await waits for the output to match, and returns the pattern's last group.
func (p *program) await(ctx context.Context, pattern string) (string, error) {
	for compiled := regexp.MustCompile(pattern); ; {
		p.mu.Lock()
		match, printed := compiled.FindStringSubmatch(p.output.String()), p.printed
		p.mu.Unlock()
		if match != nil {
			return match[len(match)-1], nil
		}
		select {
		case <-printed:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

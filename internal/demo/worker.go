package demo

import (
	"bytes"
	"fmt"
	"os/exec"
	"sync"
)

// A workerProcess is the demo's worker, which can be killed and started again.
type workerProcess struct {
	command []string

	mu      sync.Mutex
	running *exec.Cmd
	log     bytes.Buffer // safe to read after Kill
}

func (w *workerProcess) Start() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running != nil {
		return nil
	}
	cmd := exec.Command(w.command[0], w.command[1:]...)
	w.log.Reset()
	cmd.Stderr = &w.log
	// The pipe stays open for as long as this process lives.
	_, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("starting the worker: %w", err)
	}
	w.running = cmd
	return nil
}

// Kill gives the worker no chance to tidy up.
func (w *workerProcess) Kill() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running != nil {
		_ = w.running.Process.Kill()
		_ = w.running.Wait()
		w.running = nil
	}
}

func (w *workerProcess) Alive() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.running != nil
}

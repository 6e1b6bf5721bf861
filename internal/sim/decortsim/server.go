// Package decortsim is a simulator.
package decortsim

// Unverified chooses between behaviours that the vendor does not document.
type Unverified struct{}

// A Server is the simulated API.
type Server struct{}

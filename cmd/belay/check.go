package main

import (
	"errors"
	"fmt"
	"strings"

	"example.com/belay/internal/app"
	"example.com/belay/internal/terminal"
)

type checkCommand struct{ terminal.Supposition }

func (c checkCommand) Run(config app.ConfigFlag) error {
	rules, err := config.Check()
	if err != nil {
		return err
	}
	fmt.Printf("%s is valid. Its environments: %s.\n", config.Config, strings.Join(rules.Names(), ", "))
	if c.Typed() == "" {
		return nil
	}
	doc, allowed, err := c.Explain(rules, app.Catalogue())
	if fmt.Print(terminal.Render(doc)); err == nil && !allowed {
		return errors.New("the command would be refused")
	}
	return err
}

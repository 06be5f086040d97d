package config

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Statuses are HTTP statuses, or a command's exit codes. They are written as a list of Status.
type Statuses []int

// Status is written as one number, or as a class such as 5xx.
type Status struct{ first, last int }

var statusClass = regexp.MustCompile(`^[1-5][xX]{2}$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Status) UnmarshalText(text []byte) error {
	if statusClass.Match(text) {
		first := 100 * int(text[0]-'0')
		*s = Status{first, first + 99}
		return nil
	}
	number, err := strconv.Atoi(string(text))
	if err != nil {
		return fmt.Errorf("%q isn't a number or a class; write a list such as [429, 5xx]", text)
	}
	*s = Status{number, number}
	return nil
}

func (s *Statuses) decodeYAML(d *decoder, node *yaml.Node, _ string) {
	var written []Status
	d.list(node, reflect.ValueOf(&written).Elem(), "statuses")
	*s = Statuses{} // an empty list isn't the default
	for _, status := range written {
		for number := status.first; number <= status.last; number++ {
			*s = append(*s, number)
		}
	}
}

func (c *Checker) statuses(at Source, statuses Statuses, connector *Connector) {
	valid := connectorKinds[connector.Kind].Statuses
	for _, status := range statuses {
		// 0 is what an item that couldn't be read leaves.
		if valid != nil && status != 0 && (status < valid.Lowest || status > valid.Highest) {
			c.Fail(at, "%d isn't %s from %d to %d.", status, valid.What, valid.Lowest, valid.Highest)
			return
		}
	}
}

package config

// SQLStep is the keys of a call to a database.
type SQLStep struct{}

func (c *checker) sqlConnector(connector *Connector) { c.fail(connector.Source, "TODO") }

func (c *checker) sqlCall(*Step, *Connector) {}

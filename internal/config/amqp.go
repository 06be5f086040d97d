package config

// AMQPStep is the keys of a call to a broker.
type AMQPStep struct{}

func (c *checker) amqpConnector(connector *Connector) { c.fail(connector.Source, "TODO") }

func (c *checker) amqpCall(*Step, *Connector) {}

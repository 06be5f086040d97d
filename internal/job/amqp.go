package job

// AMQPCall is the part of a Call that is particular to AMQP.
type AMQPCall struct{} // TODO

# The referee's job, with Undercover's defaults.
connectors:
  receiver:
    http: http://127.0.0.1:19999/

services:
  forward:
    steps:
      - call: receiver
        body: ${ input }
  three:
    steps:
      - {call: receiver, body: "${ input }"}
      - {call: receiver, body: "${ input }"}
      - {call: receiver, body: "${ input }"}
  queued:
    steps:
      - {call: receiver, body: "${ input }", mode: queue}

agents:
  three:
    service: three
  queued:
    service: queued
  async:
    service: forward
  serial:
    service: forward
    queue: SYNC_QUEUE_1
  by-key:
    service: forward
    order_by: ${ input.key }
  stored:
    id: ${ input.key }
    output: 1

# The two undercover agents of IBM's manual: one on a message, and one every weekday at midnight.
#
#   undercover serve
#   curl 'localhost:8081/eventmsg?wait=5s' --data-binary @new-customer.xml
#   curl 'localhost:8081/teamworks/webservices/SALES/Customers.tws?wsdl'
#   undercover agents run nightly

app: SALES

connectors:
  broker:
    amqp: ${ env.BROKER_URL ?? "amqp://guest:guest@127.0.0.1:5672" }

services:
  open-account:
    inputs:
      customer:
        type: object
        fields:
          name: string
          since: date
          phones: {type: list, items: string}
      creditLimit: {type: decimal, default: 500}   # "Use Default"
      source: string
    steps:
      - log: Opening an account for ${ input.customer.name }
    output:
      customer: ${ input.customer }
      creditLimit: ${ input.creditLimit }
      source: ${ input.source }

agents:
  new-customer:                # ucaname="New Customer"
    message: customer.created  # the Message Event id
    queue: SYNC_QUEUE_1
    service: open-account
    with:
      source: SAP              # a constant in the Parameter Mapping

  create-customer:
    soap: Customers/create
    service: open-account
    with:
      source: web service

  jms-listener:
    enabled: false             # until BROKER_URL names your broker
    consume: {connector: broker, address: eventqueue, format: eventmsg}

  nightly:
    schedule:
      weekdays: [mon, tue, wed, thu, fri]
      at: ["00:00"]
    steps:
      - log: Closing the day

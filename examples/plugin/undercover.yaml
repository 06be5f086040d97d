# The activity, workflow and signal here are the Go program's own: see main.go.

agents:
  order:
    inputs:
      sku: string
      quantity: integer
    steps:
      - id: quote
        activity: Quote
        args:
          - ${ input }
        retry:
          attempts: 3
      - id: shipment
        workflow: Ship
        workflow_id: ship-${ job.id }
        args:
          - ${ input.sku }
      - signal: paid
        workflow_id: ${ steps.shipment.workflow_id }
        args:
          - ${ steps.quote.cents }
    output:
      cents: ${ steps.quote.cents }
      shipment: ${ steps.shipment.workflow_id }

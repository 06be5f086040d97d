cases:
  - name: an order is quoted, shipped and paid
    agent: order
    event:
      body: {sku: A-1, quantity: 2}
    mocks:
      quote:
        result: {cents: 1998}
    expect:
      calls:
        - activity: Quote
          args: [{sku: A-1, quantity: 2}]
        - workflow: Ship
          workflow_id: ship-test-job
          args: [A-1]
        - signal: paid
          workflow_id: ship-test-job
          args: [1998]
      output: {cents: 1998, shipment: ship-test-job}

  - name: nothing ships without a quote
    agent: order
    event:
      body: {sku: A-1, quantity: 2}
    mocks:
      quote: {error: no such product}
    expect:
      status: broken
      calls:
        - activity: Quote

cases:
  - name: the account is opened by a queued call
    agent: new-customer
    event:
      file: customer.json
    expect:
      calls:
        - call: billing
          mode: queue
          queue: async
          operation: "{urn:billing}OpenAccount"
          body: {customer: C-1042, limit: 2500.00}

  - name: a large account goes to the ledger queue
    agent: new-customer
    event:
      body: {customer: C-7, limit: 50000, address: {city: York}}
    expect:
      calls:
        - queue: ledger

  - name: nothing is sent if the process fails before its commit
    agent: new-customer
    event:
      body: {customer: C-8, limit: 100}
    expect:
      status: broken
      calls: []

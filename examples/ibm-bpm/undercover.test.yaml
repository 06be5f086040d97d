cases:
  - name: a message gets the default and the constant
    agent: new-customer
    event:
      input: # the message's parameters
        customer: {name: Müller & Söhne, since: 2027-01-04, phones: "0301234567"}
        source: the sender's
    expect:
      output:
        customer: {name: Müller & Söhne, since: 2027-01-04, phones: ["0301234567"]}
        creditLimit: 500
        source: SAP

  - name: the web service needs a customer
    agent: create-customer
    event:
      input: {creditLimit: "900"}
    expect:
      status: refused
      error: input.customer is missing

  - name: the nightly agent closes the day
    agent: nightly
    expect:
      logs: [Closing the day]

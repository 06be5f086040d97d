cases:
  - name: a call is retried until a mock takes it, and numbers keep their digits
    agent: save
    event: {caller: shop, body: {id: 9007199254740993}}
    mocks:
      save: [{status: 503}, {timeout: true}, {status: 201, body: {price: 19.990}}]
    expect:
      key: 9007199254740993
      output: {price: 19.990}
      calls: [{step: save, method: PUT, path: /people/9007199254740993, headers: {X-ID: 9007199254740993, Other: null}, attempts: 3}]
  - name: a receiver that never recovers breaks the job
    agent: save
    event: {body: <id>7</id>}
    mocks: {crm: {status: 503}}
    expect: {status: broken, error: gave up}
  - name: roles are checked
    agent: save
    event: {caller: guest}
    expect: {status: refused, error: has no role}
  - name: a queued call comes at the commit
    agent: bill
    event: {body: {amount: 500}}
    expect:
      calls:
        - {operation: "{urn:billing}Check", mode: run}
        - {operation: "{urn:billing}Charge", mode: queue, queue: large, body: {amount: 500}}
  - name: a failure sends no queued call, and uses up the connector's attempts
    agent: bill
    event: {body: {amount: 5}}
    mocks: {check: {status: 502}}
    expect: {status: broken, calls: [{step: check, attempts: 3}]}
  - name: input that doesn't fit
    agent: bill
    expect: {status: refused, error: input.amount is missing, calls: []}
---
cases:
  - name: a wait passes over the messages that it doesn't want
    agent: approve
    mocks: {answer: [{body: {granted: false}}, {body: {granted: true}}]}
    expect:
      reply: {status: 201, body: test-job}
      calls: [{emit: save, body: {granted: true}}]
  - name: a message is taken once
    agent: approve
    mocks: {approval: {body: {granted: false}}}
    expect: {status: waiting}
  - name: a wait times out
    agent: approve
    mocks: {answer: {timeout: true}}
    expect: {status: broken, error: within 72h}
  - name: a message is handed on
    agent: approval
    event: {body: {granted: true}}
    expect: {calls: [{correlate: x, body: {granted: true}}]}
  - name: a message is ignored
    agent: approval
    expect: {status: ignored}
  - name: each run in a loop gets the next mock, and then the last
    agent: print
    event: {method: GET, query: {copies: 3}, time: 2027-01-31T10:30:00+01:00}
    mocks: {printer: [{status: 2}, {body: sent}]}
    expect:
      reply: {body: 3 at 2027-01-31T09:30:00Z}
      output: [2, 0, 0]
      calls: [{args: ["1"]}, {args: ["2"]}, {args: ["3"]}]
  - name: a query, an integration and a message to a broker
    agent: team
    event: {body: {team: R&D 1}}
    mocks:
      members: {rows: [id: 1, id: 2]}
      export: {succeeded: 1, failed: 1}
    expect:
      calls:
        - sql: |
            select id from people
            where team = ?
          args: [R&D 1]
        - {integrate: export, ids: [1, 2]}
        - {call: broker, address: teams/R&D%201, body: 1}

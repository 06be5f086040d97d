callers:
  shop: {token: ["${ env.NO_SUCH_TOKEN }", '${ file("no-such-file") }'], roles: [shop]}
  guest: {token: "${ env.NO_SUCH_TOKEN }", roles: [guest]}

queues:
  large: {concurrency: 1}

connectors:
  crm:
    http: ${ env.NO_SUCH_URL }
    timeout: ${ env.NO_SUCH_TIMEOUT }
    signing_secret: ${ env.NO_SUCH_SECRET }
  billing:
    soap: https://billing.example.com/ws
    retry: {attempts: 3}
    outbox:
      queues: [{if: "${ request.body.amount > 100 }", queue: large}]
  printer:
    command: [lp]
  db:
    sql: ${ env.NO_SUCH_DB }
  broker:
    amqp: ${ env.NO_SUCH_BROKER }

integrations:
  export:
    from: {connector: db, query: select id from people, key: id}
    map: {Id: "${ record.id }"}
    to: {file: people.csv}

agents:
  save:
    roles: [shop]
    id: ${ input.id }
    steps:
      - {id: save, call: crm, method: PUT, path: "/people/${ input.id }", headers: {X-Id: "${ input.id }"}, body: "${ input }"}
      - log: Saved ${ input.id }
    output: ${ steps.save.body }
  bill:
    public: true
    inputs: {amount: decimal}
    steps:
      - {call: billing, operation: "{urn:billing}Charge", mode: queue, body: "${ input }"}
      - {id: check, call: billing, operation: "{urn:billing}Check"}
  approve:
    public: true
    steps:
      - reply: {status: 201, body: "${ job.id }"}
      - sleep: 30d
      - {id: answer, wait: approval, correlate: x, when: "${ message.granted }", timeout: 72h}
      - {emit: save, body: "${ steps.answer.body }"}
  approval:
    public: true
    if: ${ input.granted != nil }
    correlate: x
  print:
    http: print
    public: true
    ack: {status: 200, body: "${ input.copies } at ${ event.time }"}
    inputs: {copies: integer}
    steps:
      - id: all
        for_each: ${ 1..input.copies }
        steps: [{call: printer, args: ["${ item }"], on_error: continue}]
    output: ${ map(steps.all, .status) }
  team:
    public: true
    steps:
      - {id: members, call: db, sql: "select id from people where team = ${ input.team }"}
      - {id: run, integrate: export, ids: "${ map(steps.members.rows, .id) }"}
      - {call: broker, address: "teams/${ input.team }", body: "${ steps.run.failed }"}

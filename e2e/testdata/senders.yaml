app: HR

connectors:
  out:
    http: ${ env.RECEIVER }

callers:
  wms: {token: [wms-old-token, wms-new-token], roles: [designer]}
  cis: {token: cis-token, roles: [clerk]}
  github: {signature: github, secret: "It's a Secret to Everybody", roles: [hooks]}
  stripe: {signature: stripe, secret: whsec_test_secret, tolerance: 9999d, roles: [hooks]}
  billing: {signature: standard, secret: [whsec_b2xkLXNlY3JldA==, whsec_bmV3LXNlY3JldA==], roles: [hooks]}
  shop: {signature: hmac, secret: Jefe, header: X-Proof, roles: [clerk]}

agents:
  new-hire:
    message: hire.created
    roles: [designer]
    id: ${ event.body.key }
    inputs:
      badge: integer
      rooms: {type: list, items: string, optional: true}
    output: ${ [input, event.snapshot] }
  payroll:
    message: hire.created
    roles: [designer, clerk]
    output: ${ input }
  retired:
    roles: [designer]
    enabled: false
    output: 1

  place:
    soap:
      operation: Orders/place
      outputs:
        name: string
        tags: {type: list, items: string}
        lines: {type: list, items: &line {type: object, fields: {sku: string, count: integer, price: decimal}}}
        due: date
    roles: [designer]
    inputs:
      customer: {type: object, fields: {name: string, tags: {type: list, items: string}}}
      lines: {type: list, items: *line}
      due: date
      note: {type: string, optional: true}
    output:
      name: ${ input.customer.name }
      tags: ${ input.customer.tags }
      lines: ${ input.lines }
      due: ${ input.due }
  count:
    soap: Orders/count
    roles: [designer]
    inputs:
      numbers: {type: list, items: integer}
    output:
      count: ${ len(input.numbers) }
      leaked: ${ event.raw contains "wms-new-token" }
  refuse:
    soap: Orders/refuse
    roles: [designer]
    steps: [{call: out, path: /refuse}]
  get-order:
    soap: Orders/GetOrder
    roles: [designer, clerk]
    steps:
      - if: ${ input.OrderID == nil }
        reply: {status: 422, body: "Which order?"}
      - reply: {body: {Order: "${ input }"}}

  design:
    route: {type: CIM, verb: update, noun: design, version: "1.0"}
    roles: [designer]
    output: {Seen: "${ input }", From: "${ event.source }"}
  any-design:
    route: {noun: design}
    roles: [designer, clerk]
    output: ${ [event.type, event.verb, event.noun, event.version, input] }
  session:
    route: {type: CIM, verb: execute, noun: session}
    roles: [designer]
    steps: [{call: out, path: /refuse}]

  hook:
    http: hook
    roles: [hooks]
    steps: [{call: out, path: "/hook/${ event.caller }", body: "${ event.raw }"}]
  headers:
    roles: [clerk]
    output: ${ event.headers }

  digits:
    public: true
    id: ${ input.id }
    steps:
      - {id: mapped, set: {id: "${ input.id }", price: "${ input.price }"}}
      - {id: script, script: digits.js}
    output: ${ steps.script }
  alert:
    http: domain_my-alert
    public: true
    steps:
      - script: alert.js
      - sleep: 1h
  runaway:
    public: true
    steps: [{script: runaway.js, timeout: 200ms}]

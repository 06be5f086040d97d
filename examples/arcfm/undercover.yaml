# Message processors for a work management system: each agent is a row of the Processors tab.
#
#   export WMS_TOKEN=$(openssl rand -hex 16) CIS_TOKEN=$(openssl rand -hex 16)
#   undercover serve &
#   curl -u wms:$WMS_TOKEN localhost:8081/route --data-binary @update-design.xml
#   curl -u wms:$WMS_TOKEN localhost:8081/route -d '{"type":"XML","verb":"create","noun":"work request","version":"1.0","payload":{"id":"WR-7"}}'

callers:
  wms:
    token: ${ env.WMS_TOKEN }
    roles: [designer]
  cis:
    token: ${ env.CIS_TOKEN }
    roles: [clerk]

agents:
  update-design:
    route: {type: CIM, verb: update, noun: design, version: "1.0"}
    roles: [designer]
    inputs:
      mRID: string
      WorkLocation:
        type: list
        items:
          type: object
          fields: {name: string, cost: decimal}
    steps:
      - id: processor
        script: update-design.js
    output: ${ steps.processor }

  work-requests:
    route: {noun: work request}   # any type, verb and version
    roles: [designer, clerk]
    output:
      request: ${ input.id }
      action: ${ event.verb }

# An Integration Agent service that tells its sender the id of the event that it made.
#
#   undercover serve
#   curl --request POST --data '{"item": "value"}' "http://localhost:8081/http/httpExample_httpExample"
#   curl --request GET "http://localhost:8081/http/httpExample_httpExample?item=passed%20in&other=some%20value&stuff=valuable"

connectors:
  events:
    http: ${ env.EVENTS_URL ?? "http://127.0.0.1:8081/http/stand-in" }

agents:
  httpExample:
    http: httpExample_httpExample
    steps:
      - id: trigger
        call: events
        body:
          properties: ${ input }
      - script: httpExample.js

  stand-in:
    description: Plays the system that makes events, until EVENTS_URL names the real one.
    http: stand-in
    steps:
      - reply:
          body: {id: "12345"}

cases:
  - name: a POST is answered with the id of its event
    agent: httpExample
    event:
      body: {item: value}
    mocks:
      trigger:
        body: {id: "98765"}
    expect:
      calls:
        - call: events
          body:
            properties: {item: value}
      reply:
        status: 200
        headers: {Content-Type: application/json}
        body: '{"xM Event ID":"98765","Other Stuff":"Other value","From Request":"value"}'

  - name: a GET's query becomes the event's properties
    agent: httpExample
    event:
      method: GET
      query: {item: passed in}
    mocks:
      trigger:
        body: {id: "98766"}
    expect:
      calls:
        - body:
            properties: {item: passed in}
      logs: [Made the event 98766]

cases:
  - name: the people who match are exported
    agent: person-saved
    event:
      body: {id: 4, first_name: Ichiro, last_name: Mori}
    mocks:
      people:
        rows: [{id: 1}, {id: 4}]
      export:
        succeeded: 2
    expect:
      output: {succeeded: 2, failed: 0, file: out/people-test-job.json}

  - name: when nobody matches, nothing is exported
    agent: person-saved
    event:
      body: {id: 2, first_name: Hanako, last_name: Ito}
    expect:
      output: {succeeded: 0, failed: 0, file: null}

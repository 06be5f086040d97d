cases:
  - name: a push to main is deployed, though the service is down at first
    agent: push
    event:
      file: push.json
      headers: {X-GitHub-Delivery: 72d3162e}
    mocks:
      deploy:
        - status: 502
        - body: {deployment: 7}
    expect:
      key: 72d3162e
      calls:
        - call: deploy
          path: /repositories/1296269/deployments
          body:
            repository: example/shop
            commit: 6113728f27ae82c7b1a177c8d03f9e96e0adf246
            changes: [Round totals once]
          attempts: 2
      output: {deployment: 7}

  - name: a push to another branch is ignored
    agent: push
    event:
      body: {ref: refs/heads/draft}
    expect:
      status: ignored

  - name: a refused deployment waits for a person
    agent: push
    event:
      file: push.json
    mocks:
      deploy: {status: 422}
    expect:
      status: broken
      error: deploy answered 422

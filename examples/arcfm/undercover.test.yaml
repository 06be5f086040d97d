cases:
  - name: a costly design needs approval
    agent: update-design
    event:
      caller: wms
      body:
        mRID: "0042"
        WorkLocation:
          - {name: Pole 17, cost: 1250.00}
    expect:
      output:
        Design: {mRID: "0042", status: Pending Approval}

  - name: a cheap design is approved
    agent: update-design
    event:
      body:
        mRID: "0043"
        WorkLocation:
          - {name: Pole 18, cost: 80}
    expect:
      output:
        Design: {mRID: "0043", status: Approved}

  - name: a clerk may not update a design
    agent: update-design
    event:
      caller: cis
    expect:
      status: refused
      error: has no role

  - name: a work request is taken whatever its verb
    agent: work-requests
    event:
      caller: cis
      fields: {type: XML, verb: cancel, noun: work request, version: "1.0"}
      body: {id: WR-7}
    expect:
      output: {request: WR-7, action: cancel}

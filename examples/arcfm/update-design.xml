<?xml version="1.0" encoding="UTF-8"?>
<RequestMessage xmlns="http://iec.ch/TC57/2011/schema/message">
  <Header>
    <Verb>update</Verb>
    <Noun>Design</Noun>
    <Revision>1.0</Revision>
    <Source>WMS</Source>
    <MessageID>wms-20270104-0001</MessageID>
  </Header>
  <Payload>
    <d:Design xmlns:d="urn:example:design">
      <d:mRID>0042</d:mRID>
      <d:WorkLocation>
        <d:name>Pole 17</d:name>
        <d:cost>1250.00</d:cost>
      </d:WorkLocation>
    </d:Design>
  </Payload>
</RequestMessage>

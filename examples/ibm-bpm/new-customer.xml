<?xml version="1.0" encoding="UTF-8"?>
<eventmsg>
  <event processApp="SALES" ucaname="New Customer">customer.created</event>
  <parameters>
    <parameter>
      <key>customer</key>
      <value>
        <name><![CDATA[Müller & Söhne]]></name>
        <since>2027/01/04 09:30:00.0 PST</since>
        <phones>0301234567</phones>
      </value>
    </parameter>
  </parameters>
</eventmsg>
